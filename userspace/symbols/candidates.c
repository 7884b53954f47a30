#include "symbols/candidates.h"

#include <sys/param.h>

#include "elf/eh_frame.h"
#include "elf/symbol_table.h"

/* Addresses become offsets through the mapped file: a debug file's own offsets are different. */
static void add(struct candidates *candidates, uint64_t address, uint64_t size,
		struct candidate candidate)
{
	struct elf_range code = elf_file_range_at(candidates->elf, address, PF_X);

	if (!code.size || code.offset + code.size > INT32_MAX)
		return;
	candidate.offset = code.offset;
	candidate.size = MIN(size, code.size);
	if (candidates->list.count < candidates->limit)
		array_push(&candidates->list, candidate);
	else
		candidates->overflowed = true;
}

static void add_symbols(struct candidates *candidates, const struct elf_file *file,
			struct elf_symbol_table table, enum candidate_origin origin)
{
	AUTO(elf_window_release) struct elf_window symbols = elf_window_stream(file, table.symbols);
	Elf64_Sym symbol;

	candidates->names[origin] = elf_window_scattered(file, table.names);
	for (uint64_t at = 0;
	     !candidates->overflowed && elf_window_read(&symbols, at, &symbol, sizeof(symbol));
	     at += sizeof(symbol)) {
		unsigned type = ELF64_ST_TYPE(symbol.st_info);

		if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx == SHN_ABS || !symbol.st_name ||
		    (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE))
			continue;
		add(candidates, symbol.st_value, symbol.st_size,
		    (struct candidate){ .name = symbol.st_name,
					.origin = origin,
					.binding = ELF64_ST_BIND(symbol.st_info),
					.is_label = type == STT_NOTYPE });
	}
}

static void add_full_symbols(struct candidates *candidates, const struct elf_file *debug)
{
	const struct elf_file *file = candidates->elf;

	if (debug && elf_full_symbols(debug).symbols.size)
		file = debug;
	else if (!elf_full_symbols(file).symbols.size)
		file = candidates->embedded = elf_file_open_embedded(file);
	if (file)
		add_symbols(candidates, file, elf_full_symbols(file), ORIGIN_FULL);
}

static void add_fdes(struct candidates *candidates)
{
	AUTO(eh_frame_release) struct eh_frame frame = eh_frame_open(candidates->elf);
	struct eh_function function;

	while (!candidates->overflowed && eh_frame_next(&frame, &function))
		add(candidates, function.address, function.size,
		    (struct candidate){ .origin = ORIGIN_FDE });
}

static int compare_offsets(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return COMPARE(a->offset, b->offset);
}

struct candidates candidates_collect(const struct elf_file *elf, const struct elf_file *debug,
				     size_t limit, bool named)
{
	struct candidates candidates = { .elf = elf, .limit = limit };

	if (named) {
		add_full_symbols(&candidates, debug);
		add_symbols(&candidates, elf, elf_dynamic_symbols(elf), ORIGIN_DYNAMIC);
	}
	add_fdes(&candidates);
	if (candidates.overflowed)
		candidates.list.count = 0;
	array_sort(&candidates.list, compare_offsets);
	return candidates;
}

void candidates_release(struct candidates *candidates)
{
	for (size_t i = 0; i < ORIGINS; i++)
		elf_window_release(&candidates->names[i]);
	array_release(&candidates->list);
	elf_file_close(candidates->embedded);
}
