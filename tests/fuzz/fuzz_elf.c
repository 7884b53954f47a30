/* The input is a whole ELF file, or else what a helper that was taken over might send the agent. */
#include "fuzz.h"
#include "symbols/symtab.h"
#include "unit/elf_fixture.h"
#include "unwind/table.h"
#include "unwind/walk.h"

static void use_as_tables(const uint8_t *data, size_t size)
{
	AUTO(symtab_release) struct symtab *symtab = NULL;
	AUTO(error_release) struct error *err = symtab_open(data, size, &symtab);

	for (uint32_t offset = 0x180; offset < 0x480; offset += 0x30) {
		struct unwind_state state = { .all_registers = true };
		struct unwind_rule rule;

		unwind_table_find_rule(data, size, offset, &rule);
		unwind_step_in_copy(&state, &rule, 0, data, size);
		if (!err)
			symtab_find(symtab, offset);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(fd_release) int fd = fuzz_file(data, size);
	AUTO(elf_file_release) struct elf_file *elf = NULL;
	AUTO(error_release) struct error *err = elf_file_open(fd, &elf);

	if (err)
		use_as_tables(data, size);
	else
		fixture_parse_all(elf);
	return 0;
}

static void write_seeds(bool without_sections)
{
	AUTO(fixture_release) struct elf_fixture fixture = { .without_sections = without_sections };
	AUTO(buffer_release) struct buffer table = { 0 };
	AUTO(buffer_release) struct buffer names = { 0 };
	bool degraded;

	fixture_add_everything(&fixture);
	error_free(unwind_table_build(fixture_finish(&fixture), NULL, SIZE_MAX, &table));
	error_free(symtab_build(fixture.elf, NULL, SIZE_MAX, &names, &degraded));
	fuzz_seed(fixture.bytes.bytes, fixture.bytes.size);
	fuzz_seed(table.bytes, table.size);
	fuzz_seed(names.bytes, names.size);
}

void fuzz_write_seeds(void)
{
	write_seeds(false);
	write_seeds(true);
}
