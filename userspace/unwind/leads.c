#include "unwind/leads.h"

#include <limits.h>

#include "arch/plt.h"
#include "elf/dynamic.h"
#include "elf/elf_reader.h"
#include "elf/symbol_section.h"

/*
 * Nearly every symbol is at the start of a span. One bit for each aligned file offset says so, in
 * a fraction of the time that a search takes.
 */
struct span_starts {
	uint8_t *bits;
	uint64_t end;
};

static struct span_starts list_span_starts(const struct rows *rows)
{
	uint64_t end = rows->sorted ? rows->spans.items[rows->sorted - 1].start + UINT64_C(1) : 0;
	uint8_t *bits = memory_allocate(end / ARCH_FUNCTION_ALIGNMENT / CHAR_BIT + 1, 1);

	for (size_t i = 0; i < rows->sorted; i++) {
		uint32_t start = rows->spans.items[i].start, bit = start / ARCH_FUNCTION_ALIGNMENT;

		bits[bit / CHAR_BIT] |= !(start % ARCH_FUNCTION_ALIGNMENT) << bit % CHAR_BIT;
	}
	return (struct span_starts){ .bits = bits, .end = end };
}

static bool is_covered(const struct rows *rows, struct span_starts starts, uint64_t address)
{
	uint64_t offset = elf_file_range_at(rows->elf, address, PF_X).offset;
	uint64_t bit = offset / ARCH_FUNCTION_ALIGNMENT;

	return (offset < starts.end && !(offset % ARCH_FUNCTION_ALIGNMENT) &&
		starts.bits[bit / CHAR_BIT] >> bit % CHAR_BIT & 1) ||
	       !rows_gap_at(rows, address).size;
}

/* Assembly need not give its functions a type, but it has little reason to export other labels. */
static bool is_exported_label(const Elf64_Sym *symbol)
{
	return ELF64_ST_TYPE(symbol->st_info) == STT_NOTYPE &&
	       ELF64_ST_BIND(symbol->st_info) != STB_LOCAL;
}

static void lead_to_symbols(struct tracer *tracer, const struct rows *rows,
			    struct span_starts starts, struct elf_symbol_section table)
{
	const struct elf_file *elf = rows->elf;
	AUTO(elf_reader_release) struct elf_reader symbols = elf_reader_stream(elf, table.symbols);
	AUTO(elf_reader_release) struct elf_reader names = elf_reader_scattered(elf, table.names);
	char name[ELF_MAX_STRING];
	Elf64_Sym symbol;

	for (uint64_t at = 0; elf_reader_read(&symbols, at, &symbol, sizeof(symbol));
	     at += sizeof(symbol)) {
		bool is_function = ELF64_ST_TYPE(symbol.st_info) == STT_FUNC;

		if (!(is_function || is_exported_label(&symbol)) || symbol.st_shndx == SHN_UNDEF ||
		    symbol.st_value == elf->entry || is_covered(rows, starts, symbol.st_value))
			continue;
		elf_reader_string(&names, symbol.st_name, name);
		/* The cold part of a function is jumped to, with the frame already built. */
		if (!strstr(name, ".cold"))
			tracer_add_lead(tracer, is_function ? LEAD_FUNCTION : LEAD_ADDRESS_TAKEN,
					symbol.st_value);
	}
}

void leads_from_symbols(struct tracer *tracer, const struct rows *rows)
{
	struct span_starts starts = list_span_starts(rows);

	lead_to_symbols(tracer, rows, starts, elf_full_symbols(rows->elf));
	lead_to_symbols(tracer, rows, starts, elf_dynamic_symbols(rows->elf));
	free(starts.bits);
}

static void lead_to_plt(struct tracer *tracer, const struct elf_file *elf)
{
	AUTO(array_release) plt_stubs stubs = { 0 };

	plt_list_stubs(elf, &stubs);
	array_for_each(stub, &stubs) {
		tracer_add_lead(tracer, LEAD_FUNCTION, stub->address);
		tracer_add_lead(tracer, LEAD_FUNCTION, stub->lazy);
	}
}

/* The C runtime's entry is the first that has no priority, and priorities are rare. */
static void lead_to_array(struct tracer *tracer, const struct elf_file *elf, struct elf_range array)
{
	uint64_t pointers[16];
	size_t count = elf_read_pointers(elf, array, pointers, COUNT_OF(pointers));

	for (size_t i = 0; i < count; i++)
		tracer_add_lead(tracer, LEAD_FUNCTION, pointers[i]);
}

/* A static program has only the sections, and a file without sections only the tags. */
static void lead_to_stubs(struct tracer *tracer, const struct elf_file *elf)
{
	static const struct {
		const char *function, *array;
		int64_t function_tag, array_tag, size_tag;
	} places[] = {
		{ ".init", ".init_array", DT_INIT, DT_INIT_ARRAY, DT_INIT_ARRAYSZ },
		{ ".fini", ".fini_array", DT_FINI, DT_FINI_ARRAY, DT_FINI_ARRAYSZ },
	};

	for (size_t i = 0; i < COUNT_OF(places); i++) {
		const struct elf_section *function = elf_file_section(elf, places[i].function);
		const struct elf_section *array = elf_file_section(elf, places[i].array);

		tracer_add_lead(tracer, LEAD_FUNCTION,
				function ? function->range.address
					 : elf_dynamic_value(elf, places[i].function_tag));
		lead_to_array(
			tracer, elf,
			array ? array->range
			      : elf_dynamic_range(elf, places[i].array_tag, places[i].size_tag));
	}
}

void leads_from_entries(struct tracer *tracer, const struct elf_file *elf)
{
	lead_to_plt(tracer, elf);
	lead_to_stubs(tracer, elf);
	tracer_add_lead(tracer, LEAD_PROCESS_ENTRY, elf->entry);
}
