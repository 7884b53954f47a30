#include "code_check.h"
#include "fuzz.h"
#include "unit/jitdump_fixture.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	code_check(&jitdump_format, cursor_over(data, size));
	return 0;
}

void fuzz_write_seeds(void)
{
	const struct jitdump_row rows[] = { { 0x1040, 3, "a.js" }, { 0x1048, 4, "\xff" } };

	for (int is_swapped = 0; is_swapped <= 1; is_swapped++) {
		struct jitdump_fixture dump = { .is_swapped = is_swapped };

		jitdump_fixture_header(&dump, is_swapped ? 0 : 0xdeadbeef, 0);
		jitdump_fixture_debug(&dump, 0x1000, rows, 2);
		jitdump_fixture_load(&dump, 10, 0x1000, 0x50, "first", true);
		jitdump_fixture_move(&dump, 20, 0x1000, 0x2000, 0x50);
		jitdump_fixture_load(&dump, 30, 0x2010, 0x10, "second", false);
		jitdump_fixture_other(&dump, 3, 0);
		fuzz_seed(dump.file.bytes, dump.file.size);
		buffer_release(&dump.file);
	}
}
