#include "arch/plt.h"

#include "arch/hooks.h"
#include "elf/dynamic.h"
#include "elf/elf_reader.h"
#include "elf/symbol_section.h"

#define MAX_PLT_BYTES (4 << 20)

static struct elf_range section_range(const struct elf_file *elf, const char *name)
{
	const struct elf_section *section = elf_file_section(elf, name);

	return section ? section->range : (struct elf_range){ 0 };
}

void plt_list_stubs(const struct elf_file *elf, plt_stubs *out)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	AUTO(elf_reader_release)
	struct elf_reader relocations = elf_reader_stream(elf, section_range(elf, ".rela.plt"));

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		AUTO(elf_reader_release)
		struct elf_reader code = elf_reader_stream(
			elf, elf_range_part(section_range(elf, names[i]), 0, MAX_PLT_BYTES));

		for (uint64_t position = 0; position < code.range.size;) {
			struct plt_stub stub = arch_read_plt_stub(&code, &relocations, &position);

			if (stub.size)
				array_push(out, stub);
		}
	}
}

static int compare_slots(const void *left, const void *right)
{
	const struct plt_stub *a = left, *b = right;

	return COMPARE(a->slot, b->slot);
}

static void apply_relocations(const struct elf_file *elf, struct elf_range range, plt_stubs *stubs)
{
	AUTO(elf_reader_release) struct elf_reader relocations = elf_reader_stream(elf, range);
	AUTO(elf_reader_release)
	struct elf_reader symbols = elf_reader_scattered(elf, elf_dynamic_symbols(elf).symbols);
	Elf64_Rela entry;
	Elf64_Sym symbol;

	for (uint64_t at = 0; elf_reader_read(&relocations, at, &entry, sizeof(entry));
	     at += sizeof(entry)) {
		struct plt_stub key = { .slot = entry.r_offset };
		struct plt_stub *stub =
			bsearch(&key, stubs->items, stubs->count, sizeof(key), compare_slots);

		if (!stub)
			continue;
		if (ELF64_R_TYPE(entry.r_info) == ARCH_RELOCATION_IRELATIVE)
			stub->resolver = entry.r_addend;
		else if (elf_reader_read(&symbols, ELF64_R_SYM(entry.r_info) * sizeof(symbol),
					 &symbol, sizeof(symbol)))
			stub->name = symbol.st_name;
	}
}

static void share_target(struct plt_stub *a, struct plt_stub *b)
{
	a->name = b->name = a->name | b->name;
	a->resolver = b->resolver = a->resolver | b->resolver;
}

void plt_find_targets(const struct elf_file *elf, plt_stubs *stubs)
{
	/* Relative relocations come first, and can be megabytes. */
	uint64_t skipped = elf_dynamic_value(elf, DT_RELACOUNT) * sizeof(Elf64_Rela);

	if (!stubs->count)
		return;
	array_sort(stubs, compare_slots);
	apply_relocations(elf, section_range(elf, ".rela.plt"), stubs);
	apply_relocations(elf, elf_range_part(section_range(elf, ".rela.dyn"), skipped, UINT64_MAX),
			  stubs);
	for (size_t i = 1; i < stubs->count; i++) {
		if (stubs->items[i].slot == stubs->items[i - 1].slot)
			share_target(&stubs->items[i - 1], &stubs->items[i]);
	}
}
