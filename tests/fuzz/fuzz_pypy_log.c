#include "code_check.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	code_check(&pypy_log_format, cursor_over(data, size));
	return 0;
}

void fuzz_write_seeds(void)
{
	static const char log[] =
		"[1] {jit-backend-addr\n"
		"Loop 1 (hot;/srv/a.py:1-3~#12 FOR_ITER) has address 0x15b to 0x200\n"
		"       function: 0x100\n"
		"            end: 0x2b7\n"
		"[2] jit-backend-addr}\n"
		"[3] {jit-backend-addr\n"
		"bridge out of Guard 0x8020 has address 0x360 to 0x3d0\n"
		"    jump target: 0x360\n"
		"            end: 0x47f\n"
		"[4] jit-backend-addr}\n"
		"[5] {jit-log-opt-bridge\n"
		"# bridge out of Guard 0x8020 with 19 ops\n"
		"debug_merge_point(0, 0, 'hot;app.py:1-5~#34 LOAD_FAST')\n";

	fuzz_seed(log, strlen(log));
}
