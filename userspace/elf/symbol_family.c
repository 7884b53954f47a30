#include "elf/symbol_family.h"

#include <fnmatch.h>

#include "elf/elf_reader.h"
#include "elf/symbol_section.h"

enum {
	MOST_SYMBOLS = 4096
};

static int compare_positions(const void *left, const void *right)
{
	return COMPARE(((const struct family_symbol *)left)->position,
		       ((const struct family_symbol *)right)->position);
}

/* Each place in @range that holds @prefix, in order. */
static struct symbol_family find_names(const struct elf_file *elf, struct elf_range range,
				       const char *prefix)
{
	AUTO(elf_reader_release) struct elf_reader names = elf_reader_stream(elf, range);
	struct symbol_family found = { 0 };
	size_t length = strlen(prefix);

	for (uint64_t at = 0;
	     found.symbols.count < MOST_SYMBOLS && elf_reader_find(&names, prefix, length, &at);
	     at += length) {
		struct family_symbol name = { .position = at };
		struct cursor rest = elf_reader_view(&names, at + length, sizeof(name.rest) - 1);

		cursor_read(&rest, name.rest, rest.left);
		array_push(&found.symbols, name);
	}
	return found;
}

static struct symbol_family read_table(const struct elf_file *elf, struct elf_symbol_section table,
				       const char *prefix)
{
	AUTO(symbol_family_release)
	struct symbol_family names = find_names(elf, table.names, prefix);
	AUTO(elf_reader_release) struct elf_reader symbols = elf_reader_stream(elf, table.symbols);
	struct symbol_family family = { 0 };
	struct family_symbol key = { 0 };
	Elf64_Sym symbol;

	for (uint64_t at = 0; names.symbols.count && family.symbols.count < MOST_SYMBOLS &&
			      elf_reader_read(&symbols, at, &symbol, sizeof(symbol));
	     at += sizeof(symbol)) {
		key.position = symbol.st_name;

		struct family_symbol *name = bsearch(&key, names.symbols.items, names.symbols.count,
						     sizeof(key), compare_positions);

		if (name && symbol.st_shndx != SHN_UNDEF) {
			name->address = symbol.st_value;
			name->size = symbol.st_size;
			array_push(&family.symbols, *name);
		}
	}
	return family;
}

struct symbol_family symbol_family_read(const struct elf_file *elf, const char *prefix)
{
	struct symbol_family family = read_table(elf, elf_dynamic_symbols(elf), prefix);

	return family.symbols.count ? family : read_table(elf, elf_full_symbols(elf), prefix);
}

void symbol_family_release(struct symbol_family *family)
{
	array_release(&family->symbols);
}

const struct family_symbol *symbol_family_find(const struct symbol_family *family,
					       const char *pattern)
{
	array_for_each(symbol, &family->symbols) {
		if (fnmatch(pattern, symbol->rest, 0) == 0)
			return symbol;
	}
	return NULL;
}
