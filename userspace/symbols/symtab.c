#include "symbols/symtab.h"

#include "elf/structure.h"
#include "symbols/name_store.h"
#include "symbols/symtab_format.h"

/* How many functions that lie within another can be stepped over to find it. */
#define MAX_NESTED 8

struct symtab {
	struct cursor segments;
	struct cursor functions;
	struct cursor names;
};

struct error *symtab_open(const void *bytes, size_t size, struct symtab **out)
{
	struct symtab table = { .names = cursor_over(bytes, size) };
	struct symtab_header header;

	if (!cursor_read(&table.names, &header, sizeof(header)) ||
	    header.segment_count > ELF_MAX_SEGMENTS ||
	    !cursor_slice(&table.names, header.segment_count * sizeof(struct elf_range),
			  &table.segments) ||
	    !cursor_slice(&table.names, header.function_count * sizeof(struct symtab_function),
			  &table.functions))
		return error_new("the symbol table is damaged");
	*out = memory_copy(&table, sizeof(table));
	return NULL;
}

void symtab_close(struct symtab *symtab)
{
	free(symtab);
}

static uint64_t address_of(const struct symtab *symtab, uint64_t offset)
{
	struct cursor in = symtab->segments;

	for (struct elf_range segment; cursor_read(&in, &segment, sizeof(segment));) {
		if (offset - segment.offset < segment.size)
			return segment.address + (offset - segment.offset);
	}
	return offset;
}

static struct symtab_function function_at(const struct symtab *symtab, size_t index)
{
	struct symtab_function function;

	memcpy(&function, symtab->functions.at + index * sizeof(function), sizeof(function));
	return function;
}

static size_t count_starting_by(const struct symtab *symtab, uint64_t offset)
{
	size_t count = 0;

	for (size_t end = symtab->functions.left / sizeof(struct symtab_function); count < end;) {
		size_t middle = (count + end) / 2;

		if (function_at(symtab, middle).offset <= offset)
			count = middle + 1;
		else
			end = middle;
	}
	return count;
}

struct symbol symtab_find(struct symtab *symtab, uint64_t file_offset)
{
	uint64_t address = address_of(symtab, file_offset);
	struct symbol symbol = { .address = address, .start = address };
	size_t index = count_starting_by(symtab, file_offset);

	for (int tried = 0; index && tried <= MAX_NESTED; tried++) {
		struct symtab_function function = function_at(symtab, --index);

		if (file_offset - function.offset >= function.size)
			continue;
		symbol.start -= file_offset - function.offset;
		if (function.named)
			symbol.name = name_store_get(symtab->names, index);
		break;
	}
	return symbol;
}
