/* The input is the .gopclntab of an otherwise sound file. */
#include "fuzz.h"
#include "unit/elf_fixture.h"

#define TEXT_BYTES 0x200

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(fixture_release) struct elf_fixture fixture = { 0 };

	fixture_add_text(&fixture, cursor_over(NULL, 0), TEXT_BYTES);
	fixture_add_section(&fixture, ".gopclntab", SHT_PROGBITS, cursor_over(data, size));
	fixture_parse_all(fixture_finish(&fixture));
	return 0;
}

void fuzz_write_seeds(void)
{
	for (enum fixture_go_version version = GO_1_18; version <= GO_1_26; version++) {
		AUTO(fixture_release) struct elf_fixture fixture = { 0 };

		fixture_add_text(&fixture, cursor_over(NULL, 0), TEXT_BYTES);

		struct cursor seed = fixture_add_sample_go_table(&fixture, version);

		/* With the module that follows the table. */
		fuzz_seed(seed.at, fixture.bytes.bytes + fixture.bytes.size - seed.at);
	}
}
