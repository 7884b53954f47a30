/* The input is the .eh_frame of an otherwise sound file. */
#include "fuzz.h"
#include "unit/elf_fixture.h"

#define TEXT_BYTES 0x800

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(fixture_release) struct elf_fixture fixture = { 0 };

	fixture_add_text(&fixture, cursor_over(NULL, 0), TEXT_BYTES);
	fixture_add_section(&fixture, ".eh_frame", SHT_PROGBITS, cursor_over(data, size));
	fixture_parse_all(fixture_finish(&fixture));
	return 0;
}

void fuzz_write_seeds(void)
{
	AUTO(fixture_release) struct elf_fixture fixture = { 0 };

	fixture_add_text(&fixture, cursor_over(NULL, 0), TEXT_BYTES);

	struct cursor seed = fixture_add_sample_eh_frame(&fixture);

	fuzz_seed(seed.at, seed.left);
}
