#include "store/span_block.h"

#include <sys/param.h>

enum span_column {
	COLUMN_COVERED,
	COLUMN_ENDED_THREADS,
	COLUMN_ENDS,
	COLUMN_THREADS,
	COLUMN_STACKS,
	COLUMN_REASONS,
	COLUMN_STARTS,
	COLUMN_LENGTHS, /* Zero for a span that is open. */
	COLUMN_AGES,    /* How long the wait had lasted at the start. */
	COLUMN_TOTALS,  /* Whether each is a total. It is empty if none is. */
};

void span_block_release(struct span_block *block)
{
	array_release(&block->ends);
	array_release(&block->spans);
}

static void include_time(struct window *window, int64_t time_ms)
{
	window->since_ms = MIN(window->since_ms, time_ms);
	window->until_ms = MAX(window->until_ms, time_ms);
}

static struct window whole_window(const struct span_block *block)
{
	struct window whole = block->covered;

	array_for_each(end, &block->ends)
		include_time(&whole, end->end_ms);
	array_for_each(span, &block->spans) {
		include_time(&whole, span->start_ms);
		if (span->end_ms != SPAN_OPEN)
			include_time(&whole, span->end_ms);
	}
	return whole;
}

static void put_ends(struct block_draft *draft, const span_list *ends, int64_t origin_ms)
{
	struct span last = { .end_ms = origin_ms };

	array_for_each(end, ends) {
		draft_put_change(draft, COLUMN_ENDED_THREADS, end->thread, last.thread);
		draft_put_change(draft, COLUMN_ENDS, end->end_ms, last.end_ms);
		last = *end;
	}
}

static void put_spans(struct block_draft *draft, const span_list *spans, int64_t origin_ms)
{
	struct span last = { .start_ms = origin_ms };
	bool has_totals = false;

	array_for_each(span, spans)
		has_totals |= span->is_total;
	array_for_each(span, spans) {
		int64_t since_ms = MIN(MAX(span->since_ms, -STORE_MOST_MS), span->start_ms);

		if (span->end_ms <= span->start_ms)
			continue;
		draft_put_change(draft, COLUMN_THREADS, span->thread, last.thread);
		draft_put(draft, COLUMN_STACKS, span->stack);
		draft_put(draft, COLUMN_REASONS, span->reason);
		draft_put_change(draft, COLUMN_STARTS, span->start_ms, last.start_ms);
		draft_put(draft, COLUMN_LENGTHS,
			  span->end_ms == SPAN_OPEN ? 0 : span->end_ms - span->start_ms);
		draft_put(draft, COLUMN_AGES, span->start_ms - since_ms);
		if (has_totals)
			draft_put(draft, COLUMN_TOTALS, span->is_total);
		last = *span;
	}
}

struct error *span_block_encode(const struct span_block *block, struct block_header header,
				struct buffer *out)
{
	struct block_draft draft = { 0 };

	header.kind = BLOCK_SPANS;
	header.span = whole_window(block);
	if (!window_is_storable(header.span))
		return error_new("a time is more than 285,000 years from 1970");
	if (MAX(block->ends.count, block->spans.count) > BLOCK_MOST_SPANS)
		return error_new("over the limit of %d spans in one flush", BLOCK_MOST_SPANS);
	draft_put(&draft, COLUMN_COVERED, block->continues);
	draft_put_change(&draft, COLUMN_COVERED, block->covered.since_ms, header.span.since_ms);
	draft_put_change(&draft, COLUMN_COVERED, block->covered.until_ms, header.span.until_ms);
	put_ends(&draft, &block->ends, header.span.since_ms);
	put_spans(&draft, &block->spans, header.span.since_ms);
	return block_encode(header, &draft, out);
}

/* Every time lies within the header's, ends included. */
static int64_t get_time(struct block_body *body, int column, int64_t before_ms, struct window whole)
{
	int64_t time_ms = (int64_t)body_get_change(body, column, before_ms);

	body->failed |= time_ms < whole.since_ms || time_ms > whole.until_ms;
	return body->failed ? whole.since_ms : time_ms;
}

static void get_span(struct block_body *body, struct window whole, struct span *span)
{
	uint64_t reason = body_get(body, COLUMN_REASONS);
	uint64_t length = body_get(body, COLUMN_LENGTHS), age = body_get(body, COLUMN_AGES);

	span->thread = body_get_change(body, COLUMN_THREADS, span->thread);
	span->stack = body_get(body, COLUMN_STACKS);
	span->reason = reason < WAIT_REASONS ? reason : REASON_OTHER;
	span->is_total = body_has(body, COLUMN_TOTALS) && body_get(body, COLUMN_TOTALS);
	span->start_ms = get_time(body, COLUMN_STARTS, span->start_ms, whole);
	body->failed |= length > (uint64_t)(whole.until_ms - span->start_ms) ||
			age > (uint64_t)(span->start_ms + STORE_MOST_MS);
	if (body->failed)
		return;
	span->end_ms = length ? span->start_ms + (int64_t)length : SPAN_OPEN;
	span->since_ms = span->start_ms - (int64_t)age;
}

bool span_block_decode(struct block_body *body, struct window whole, struct span_block *out)
{
	struct span end = { .end_ms = whole.since_ms }, span = { .start_ms = whole.since_ms };

	out->ends.count = out->spans.count = 0;
	out->continues = body_get(body, COLUMN_COVERED);
	out->covered.since_ms = get_time(body, COLUMN_COVERED, whole.since_ms, whole);
	out->covered.until_ms = get_time(body, COLUMN_COVERED, whole.until_ms, whole);
	while (body_has(body, COLUMN_ENDED_THREADS)) {
		end.thread = body_get_change(body, COLUMN_ENDED_THREADS, end.thread);
		end.end_ms = get_time(body, COLUMN_ENDS, end.end_ms, whole);
		body->failed |= out->ends.count == BLOCK_MOST_SPANS;
		array_push(&out->ends, end);
	}
	while (body_has(body, COLUMN_THREADS)) {
		get_span(body, whole, &span);
		body->failed |= out->spans.count == BLOCK_MOST_SPANS;
		array_push(&out->spans, span);
	}
	return !body->failed;
}
