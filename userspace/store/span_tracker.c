#include "store/span_tracker.h"

#include <sys/param.h>

void span_tracker_release(struct span_tracker *tracker)
{
	array_release(&tracker->threads);
	array_release(&tracker->closed);
	tracker->known_until_ms = 0;
}

static struct tracked_thread *thread_of(struct span_tracker *tracker, uint32_t id)
{
	while (tracker->threads.count <= id)
		array_push(&tracker->threads, (struct tracked_thread){ 0 });
	return &tracker->threads.items[id];
}

static void give(struct span_tracker *tracker, struct span span, int64_t end_ms)
{
	span.end_ms = end_ms;
	if (span.start_ms < span.end_ms)
		array_push(&tracker->closed, span);
}

static void end_span(struct span_tracker *tracker, struct tracked_thread *thread, int64_t end_ms)
{
	if (thread->is_open)
		give(tracker, thread->span, end_ms);
	thread->is_open = false;
}

void span_tracker_cut(struct span_tracker *tracker)
{
	array_for_each(thread, &tracker->threads) {
		if (!thread->is_open || thread->span.start_ms >= tracker->known_until_ms)
			continue;
		give(tracker, thread->span, tracker->known_until_ms);
		thread->span.start_ms = thread->cut_ms = tracker->known_until_ms;
		thread->was_cut = true;
	}
}

/* A span can be reported late, and start before a cut. Time on a run queue may overlap any. */
static void add_span(struct span_tracker *tracker, struct span span)
{
	struct tracked_thread *thread = thread_of(tracker, span.thread);

	if (thread->was_cut && span.reason != REASON_RUNNABLE && span.reason != REASON_THROTTLED)
		span.start_ms = MAX(span.start_ms, thread->cut_ms);
	if (span.end_ms != SPAN_OPEN) {
		give(tracker, span, span.end_ms);
		return;
	}
	end_span(tracker, thread, span.start_ms);
	thread->span = span;
	thread->is_open = true;
}

void span_tracker_add(struct span_tracker *tracker, const struct span_block *block)
{
	if (!block->continues || block->covered.since_ms != tracker->known_until_ms) {
		span_tracker_cut(tracker);
		tracker->threads.count = 0;
	}
	array_for_each(end, &block->ends)
		end_span(tracker, thread_of(tracker, end->thread), end->end_ms);
	array_for_each(span, &block->spans)
		add_span(tracker, *span);
	tracker->known_until_ms = block->covered.until_ms;
}
