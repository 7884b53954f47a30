#include "elf/symbol_section.h"

#include <sys/param.h>

#include "arch.h"
#include "elf/dynamic.h"
#include "elf/elf_reader.h"

static struct elf_symbol_section table_in_section(const struct elf_file *elf, uint32_t type)
{
	array_for_each(section, &elf->sections) {
		if (section->type == type && section->link < elf->sections.count)
			return (struct elf_symbol_section){
				.symbols = section->range,
				.names = elf->sections.items[section->link].range
			};
	}
	return (struct elf_symbol_section){ 0 };
}

struct elf_symbol_section elf_full_symbols(const struct elf_file *elf)
{
	return table_in_section(elf, SHT_SYMTAB);
}

/* The table does not state its count: the last symbol ends the chain of the highest bucket. */
static uint64_t count_in_gnu_hash(const struct elf_file *elf, uint64_t address)
{
	AUTO(elf_reader_release)
	struct elf_reader reader = elf_reader_stream(elf, elf_file_range_at(elf, address, 0));
	struct {
		uint32_t bucket_count, first_symbol, filter_words, filter_shift;
	} header;
	uint64_t last = 0;
	uint32_t word;

	if (!elf_reader_read(&reader, 0, &header, sizeof(header)))
		return 0;

	uint64_t at = sizeof(header) + header.filter_words * sizeof(uint64_t);

	for (uint32_t i = 0; i < header.bucket_count; i++, at += sizeof(word)) {
		if (!elf_reader_read(&reader, at, &word, sizeof(word)))
			return 0;
		last = MAX(last, word);
	}
	if (last < header.first_symbol)
		return header.first_symbol;
	for (at += (last - header.first_symbol) * sizeof(word);
	     elf_reader_read(&reader, at, &word, sizeof(word)) && !(word & 1); at += sizeof(word))
		last++;
	return last + 1;
}

static uint64_t count_dynamic_symbols(const struct elf_file *elf)
{
	uint64_t gnu_hash = elf_dynamic_value(elf, DT_GNU_HASH);
	uint64_t hash = elf_dynamic_value(elf, DT_HASH);
	uint32_t count;

	if (hash && elf_file_read_at(elf, hash + sizeof(uint32_t), &count, sizeof(count)))
		return count;
	return gnu_hash ? count_in_gnu_hash(elf, gnu_hash) : 0;
}

struct elf_symbol_section elf_dynamic_symbols(const struct elf_file *elf)
{
	struct elf_symbol_section table = table_in_section(elf, SHT_DYNSYM);

	if (table.symbols.size)
		return table;
	return (struct elf_symbol_section){
		.symbols =
			elf_range_part(elf_file_range_at(elf, elf_dynamic_value(elf, DT_SYMTAB), 0),
				       0, count_dynamic_symbols(elf) * sizeof(Elf64_Sym)),
		.names = elf_dynamic_range(elf, DT_STRTAB, DT_STRSZ),
	};
}

static bool find_in_table(const struct elf_file *elf, struct elf_symbol_section table,
			  const char *name, uint64_t *address)
{
	AUTO(elf_reader_release) struct elf_reader names = elf_reader_stream(elf, table.names);
	size_t size = strlen(name) + 1;
	uint64_t first = 0;

	/* Most files do not hold the name at all, which one quick pass shows. */
	if (!elf_reader_find(&names, name, size, &first))
		return false;
	elf_reader_release(&names);
	names = elf_reader_scattered(elf, table.names);

	AUTO(elf_reader_release) struct elf_reader symbols = elf_reader_stream(elf, table.symbols);
	Elf64_Sym symbol;

	for (uint64_t at = 0; elf_reader_read(&symbols, at, &symbol, sizeof(symbol));
	     at += sizeof(symbol)) {
		if (symbol.st_shndx == SHN_UNDEF || symbol.st_name < first)
			continue;

		struct cursor in = elf_reader_view(&names, symbol.st_name, size);

		if (in.left == size && memcmp(in.at, name, size) == 0) {
			*address = symbol.st_value;
			return true;
		}
	}
	return false;
}

bool elf_file_find_symbol(struct elf_file *elf, const char *name, uint64_t *address)
{
	return find_in_table(elf, elf_dynamic_symbols(elf), name, address) ||
	       find_in_table(elf, elf_full_symbols(elf), name, address);
}

bool elf_is_signal_trampoline(const char *name)
{
	return strcmp(name, ARCH_SIGNAL_TRAMPOLINE) == 0 ||
	       strcmp(name, "runtime.sigreturn") == 0 ||
	       strcmp(name, "runtime.sigreturn__sigaction") == 0;
}
