#include "unwind/rows.h"

#include <errno.h>
#include <sys/param.h>

#define PAGE_BYTES (1u << UNWIND_PAGE_SHIFT)
#define MAX_DISTANCE (PAGE_BYTES - 1)
/* The first rule, so that a look-up that reads past the table finds it too. */
#define CODE_NO_INFO 0

struct rows rows_create(const struct elf_file *elf, size_t byte_limit)
{
	struct rows rows = { .elf = elf,
			     .byte_limit = MIN(byte_limit, UINT32_MAX),
			     .rules = INTERN_SET(struct unwind_rule) };
	struct unwind_rule none = rule_of_kind(UNWIND_NO_INFO);

	intern_add(&rows.rules, &none);
	return rows;
}

void rows_release(struct rows *rows)
{
	array_release(&rows->spans);
	array_release(&rows->rows);
	intern_release(&rows->rules);
}

bool rows_are_over_limit(const struct rows *rows)
{
	return rows->rules.count > UNWIND_MAX_RULES ||
	       rows->rows.count * sizeof(uint32_t) > rows->byte_limit;
}

bool rows_begin(struct rows *rows, uint64_t address, uint64_t size)
{
	struct elf_range range =
		elf_range_part(elf_file_range_at(rows->elf, address, PF_X), 0, size);

	rows->open = (struct elf_range){ 0 };
	rows->last = 0;
	if (!range.size || range.offset + range.size > UINT32_MAX || rows_are_over_limit(rows))
		return false;
	rows->open = range;
	array_push(&rows->spans, (struct row_span){ .start = range.offset,
						    .end = range.offset + range.size,
						    .first_row = rows->rows.count,
						    .end_row = rows->rows.count });
	return true;
}

static uint32_t encode(struct rows *rows, const struct unwind_rule *rule)
{
	uint32_t packed;

	return arch_pack_rule(rule, &packed) ? UNWIND_CODE_INLINE | packed
					     : intern_add(&rows->rules, rule);
}

void rows_add(struct rows *rows, uint64_t address, const struct unwind_rule *rule)
{
	uint64_t at = address - rows->open.address;

	if (at >= rows->open.size || at < rows->last || rows_are_over_limit(rows))
		return;

	struct row_span *span = &rows->spans.items[rows->spans.count - 1];
	uint32_t code = encode(rows, rule), previous = CODE_NO_INFO;

	if (span->end_row > span->first_row) {
		previous = rows->rows.items[span->end_row - 1] & UNWIND_CODE_MASK;
		if (code == previous)
			return;
	}
	for (; at - rows->last > MAX_DISTANCE; rows->last += MAX_DISTANCE)
		array_push(&rows->rows, MAX_DISTANCE << UNWIND_CODE_BITS | previous);
	array_push(&rows->rows, (uint32_t)(at - rows->last) << UNWIND_CODE_BITS | code);
	rows->last = at;
	span->end_row = rows->rows.count;
}

/* A handler returns to its first byte, and a return address is looked up a byte early. */
void rows_add_signal_trampoline(struct rows *rows, uint64_t address, uint64_t size)
{
	struct unwind_rule rule = rule_of_kind(UNWIND_SIGNAL);

	if (rows_begin(rows, address - 1, size + 1))
		rows_add(rows, address - 1, &rule);
}

static int compare_spans(const void *left, const void *right)
{
	const struct row_span *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start)
				    : COMPARE(a->first_row, b->first_row);
}

/* Few spans come after the first sort, so only the new ones are sorted, and then merged in. */
void rows_sort(struct rows *rows)
{
	struct row_span *spans = rows->spans.items;
	size_t old = rows->sorted, added = rows->spans.count - old;

	rows->sorted = rows->spans.count;
	rows->open = (struct elf_range){ 0 };
	if (!added)
		return;
	qsort(spans + old, added, sizeof(*spans), compare_spans);
	if (!old)
		return;

	AUTO(memory_release)
	struct row_span *fresh = memory_copy(spans + old, added * sizeof(*spans));

	for (size_t to = old + added; added;) {
		bool old_is_later = old && compare_spans(&spans[old - 1], &fresh[added - 1]) > 0;

		spans[--to] = old_is_later ? spans[--old] : fresh[--added];
	}
}

struct elf_range rows_gap_at(const struct rows *rows, uint64_t address)
{
	struct elf_range code = elf_file_range_at(rows->elf, address, PF_X);
	const struct row_span *spans = rows->spans.items;
	size_t next = 0;

	for (size_t end = rows->sorted; next < end;) {
		size_t middle = (next + end) / 2;

		if (spans[middle].start <= code.offset)
			next = middle + 1;
		else
			end = middle;
	}
	if (next && spans[next - 1].end > code.offset)
		return (struct elf_range){ 0 };
	return next < rows->sorted ? elf_range_part(code, 0, spans[next].start - code.offset)
				   : code;
}

bool rows_span_is_outermost(const struct rows *rows, const struct row_span *span)
{
	uint32_t code = span->end_row > span->first_row
				? rows->rows.items[span->first_row] & UNWIND_CODE_MASK
				: CODE_NO_INFO;

	return !(code & UNWIND_CODE_INLINE) &&
	       ((const struct unwind_rule *)intern_at(&rows->rules, code))->kind ==
		       UNWIND_OUTERMOST;
}

struct writer {
	uint32_t *words;
	uint32_t count;
	struct unwind_header header;
	uint32_t indexed_pages;
	uint32_t offset, code; /* A row that waits, since the next may have the same offset. */
	uint32_t written_code;
};

static void index_through(struct writer *writer, uint32_t page)
{
	while (writer->indexed_pages <= page)
		writer->words[UNWIND_HEADER_WORDS + writer->indexed_pages++] = writer->count;
}

static void write_row(struct writer *writer, uint32_t offset, uint32_t code)
{
	if (offset != writer->offset && writer->code != writer->written_code) {
		index_through(writer,
			      (writer->offset >> UNWIND_PAGE_SHIFT) - writer->header.first_page);
		writer->words[writer->count++] = writer->offset << UNWIND_CODE_BITS | writer->code;
		writer->written_code = writer->code;
	}
	writer->offset = offset;
	writer->code = code;
}

static void write_span(struct writer *writer, const struct rows *rows, const struct row_span *span,
		       uint32_t next_start)
{
	uint32_t offset = span->start;

	for (uint32_t i = span->first_row; i < span->end_row; i++) {
		offset += rows->rows.items[i] >> UNWIND_CODE_BITS;
		if (offset >= next_start)
			return;
		write_row(writer, offset, rows->rows.items[i] & UNWIND_CODE_MASK);
	}

	/* The padding that aligns the next function never runs, so it needs no row. */
	uint32_t slack = next_start % ARCH_FUNCTION_ALIGNMENT ? 0 : ARCH_FUNCTION_ALIGNMENT - 1;

	if (next_start > (uint64_t)span->end + slack)
		write_row(writer, span->end, CODE_NO_INFO);
}

static struct unwind_header pages_of(const struct rows *rows)
{
	uint32_t first = rows->spans.items[0].start >> UNWIND_PAGE_SHIFT;
	uint32_t last = first;

	array_for_each(span, &rows->spans)
		last = MAX(last, span->end >> UNWIND_PAGE_SHIFT);
	return (struct unwind_header){ .first_page = first, .page_count = last - first + 1 };
}

static struct error *too_large(const struct rows *rows)
{
	if (rows->rules.count > UNWIND_MAX_RULES)
		return error_os(E2BIG, "over %d distinct unwind rules", UNWIND_MAX_RULES);
	return error_os(E2BIG, "an unwind table of over %zu bytes", rows->byte_limit);
}

struct error *rows_write_table(struct rows *rows, struct buffer *out)
{
	if (rows_are_over_limit(rows))
		return too_large(rows);
	if (!rows->spans.count)
		return NULL;
	rows_sort(rows);

	struct writer writer = { .header = pages_of(rows), .written_code = UINT32_MAX };
	size_t rules_at = UNWIND_HEADER_WORDS + writer.header.page_count + 1;
	size_t rows_at = rules_at + rows->rules.count * UNWIND_RULE_WORDS;
	size_t most = rows_at + 1 + rows->rows.count + rows->spans.count;

	if (rows_at * sizeof(uint32_t) > rows->byte_limit)
		return too_large(rows);
	out->size = 0;
	writer.words = buffer_extend(out, most * sizeof(uint32_t));
	writer.count = rows_at;
	writer.offset = writer.header.first_page << UNWIND_PAGE_SHIFT;
	memcpy(writer.words, &writer.header, sizeof(writer.header));
	memcpy(writer.words + rules_at, rows->rules.items,
	       rows->rules.count * sizeof(struct unwind_rule));
	for (size_t i = 0; i < rows->spans.count; i++)
		write_span(&writer, rows, &rows->spans.items[i],
			   i + 1 < rows->spans.count ? rows->spans.items[i + 1].start : UINT32_MAX);
	write_row(&writer, UINT32_MAX, CODE_NO_INFO);
	index_through(&writer, writer.header.page_count);
	out->size = writer.count * sizeof(uint32_t);
	if (out->size <= rows->byte_limit)
		return NULL;
	buffer_release(out);
	return too_large(rows);
}
