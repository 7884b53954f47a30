#include "code_check.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	code_check(&perf_map_format, cursor_over(data, size));
	return 0;
}

void fuzz_write_seeds(void)
{
	static const char map[] = "7f0000001000 40 JS:*hot /srv/app.js:1:13\n"
				  "0x00007f0000001010 0x0000000000000010 long Spin.hot(int)\r\n"
				  "\n"
				  "ffffffffffffff00 ff last\n"
				  "7f0000001030 20 unfinished";

	fuzz_seed(map, strlen(map));
}
