/*
 * Finds V8's builtins in its file. No exported symbol marks them, but they are the one long stretch
 * of code that has no unwind information.
 */
#include "elf/cfi_reader.h"
#include "runtimes/v8/v8.h"

enum {
	LEAST_BUILTINS_BYTES = 512 << 10,
	MOST_BUILTINS_BYTES = 16 << 20,
	MOST_FUNCTIONS = 1 << 21,
};

static int compare_starts(const void *left, const void *right)
{
	return COMPARE(((const struct code_range *)left)->start,
		       ((const struct code_range *)right)->start);
}

bool v8_find_builtins(const struct elf_file *elf, struct v8_layout *layout)
{
	const struct elf_section *section = elf_file_section(elf, ".text");

	if (!section)
		return false;

	AUTO(cfi_reader_release) struct cfi_reader entries = cfi_reader_open_eh_frame(elf);
	AUTO(array_release) ARRAY(struct code_range) functions = { 0 };
	const struct elf_range text = section->range;
	struct cfi_function function;
	uint64_t covered = 0;

	array_push(&functions, (struct code_range){ .start = text.size });
	while (functions.count < MOST_FUNCTIONS && cfi_reader_next(&entries, &function)) {
		uint64_t start = function.address - text.address;

		if (start < text.size)
			array_push(&functions, (struct code_range){ .start = start,
								    .end = start + function.size });
	}
	array_sort(&functions, compare_starts);
	array_for_each(range, &functions) {
		if (range->start > covered && range->start - covered > layout->builtins_size) {
			layout->builtins_address = text.address + covered;
			layout->builtins_offset = text.offset + covered;
			layout->builtins_size = range->start - covered;
		}
		if (range->end > covered)
			covered = range->end;
	}
	return layout->builtins_size >= LEAST_BUILTINS_BYTES &&
	       layout->builtins_size <= MOST_BUILTINS_BYTES;
}
