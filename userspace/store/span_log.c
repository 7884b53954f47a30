#include "store/span_log.h"

#include <sys/param.h>

void span_log_release(struct span_log *log)
{
	array_release(&log->open);
	array_release(&log->closed);
	array_release(&log->places);
	*log = (struct span_log){ 0 };
}

size_t span_log_memory(const struct span_log *log)
{
	return log->places.capacity * sizeof(*log->places.items);
}

void span_log_end(struct span_log *log, uint32_t thread, int64_t end_ms)
{
	uint32_t place = thread < log->places.count ? log->places.items[thread] : 0;

	if (!place)
		return;

	struct logged_span *ended = &log->open.items[place - 1];

	ended->span.end_ms = end_ms;
	array_push(&log->closed, *ended);
	*ended = log->open.items[--log->open.count];
	log->places.items[ended->span.thread] = place;
	log->places.items[thread] = 0;
}

void span_log_add(struct span_log *log, const struct span *span)
{
	struct logged_span logged = { .span = *span };

	if (span->end_ms != SPAN_OPEN) {
		array_push(&log->closed, logged);
		return;
	}
	span_log_end(log, span->thread, span->start_ms);
	while (log->places.count <= span->thread)
		array_push(&log->places, 0);
	array_push(&log->open, logged);
	log->places.items[span->thread] = log->open.count;
}

static int compare_spans(const void *left_span, const void *right_span)
{
	const struct span *left = left_span, *right = right_span;

	return COMPARE(left->thread, right->thread) ?: COMPARE(left->start_ms, right->start_ms);
}

static void state_span(const struct span_log *log, struct logged_span *logged,
		       struct span_block *out)
{
	struct span span = logged->span;
	bool was_written = logged->is_written;

	logged->is_written = true;
	/* The clock may have stepped back, so one that is stated again does not keep its start. */
	span.start_ms = was_written ? log->first_ms : MAX(span.start_ms, log->first_ms);
	span.end_ms = MAX(span.end_ms, log->first_ms);
	if (was_written && out->continues) {
		if (span.end_ms != SPAN_OPEN)
			array_push(&out->ends, span);
	} else if (span.start_ms < span.end_ms) {
		array_push(&out->spans, span);
	}
}

bool span_log_flush(struct span_log *log, struct window covered, struct span_block *out)
{
	covered.until_ms = MAX(covered.until_ms, covered.since_ms);
	*out = (struct span_block){ .covered = covered,
				    .continues = log->may_continue &&
						 covered.since_ms == log->flushed_ms };
	if (!out->continues)
		log->first_ms = covered.since_ms;
	log->may_continue = true;
	log->flushed_ms = covered.until_ms;
	array_for_each(logged, &log->closed)
		state_span(log, logged, out);
	array_for_each(logged, &log->open)
		state_span(log, logged, out);
	log->closed.count = 0;
	array_sort(&out->ends, compare_spans);
	array_sort(&out->spans, compare_spans);
	return log->open.count || out->ends.count || out->spans.count;
}
