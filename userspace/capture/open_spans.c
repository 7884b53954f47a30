#include "capture/open_spans.h"

#include "base/clock.h"
#include "base/memory.h"
#include "capture/wait_reasons.h"

struct open_span {
	struct lru_entry entry;
	uint64_t place;
	int64_t since_ms;
	uint32_t thread, stack, state;
	bool is_in_segment;
};

static int64_t milliseconds(uint64_t ns)
{
	return (int64_t)ns / NS_PER_MS;
}

void open_spans_end(struct open_spans *spans, uint32_t tid, const struct visit *visit)
{
	struct open_span *open = lru_find(&spans->by_tid, tid);

	if (!open)
		return;
	if (open->is_in_segment)
		spans->sink.end(spans->sink.context, open->thread, milliseconds(visit->time_ns));
	free(lru_remove(&spans->by_tid, &open->entry));
}

/* Both ends are rounded down, so that a span's length is right on average. Returns its start. */
static uint64_t add_delay(struct open_spans *spans, struct span span, uint64_t end_ns,
			  uint64_t length_ns)
{
	span.end_ms = milliseconds(end_ns);
	span.start_ms = span.since_ms = milliseconds(end_ns - length_ns);
	if (span.start_ms < span.end_ms)
		spans->sink.add(spans->sink.context, span);
	return end_ns - length_ns;
}

static void block(struct open_spans *spans, const struct profile *profile,
		  const struct named_visit *named)
{
	const struct visit *visit = named->visit;
	uint32_t tid = profile_thread(profile, named->thread)->tid;
	struct open_span *open = lru_find(&spans->by_tid, tid);
	struct span span = { .start_ms = milliseconds(visit->time_ns),
			     .end_ms = SPAN_OPEN,
			     .since_ms = milliseconds(visit->since_ns),
			     .thread = named->thread,
			     .stack = named->stack };

	/* A thread that wakes and waits again in the same place is still in the same wait. */
	if (open && open->is_in_segment && open->thread == span.thread &&
	    open->stack == span.stack && open->state == visit->state)
		return;
	if (open && open->place == named->place)
		span.since_ms = open->since_ms;
	open_spans_end(spans, tid, visit);
	open = memory_allocate(1, sizeof(*open));
	*open = (struct open_span){ .entry.key = tid,
				    .place = named->place,
				    .since_ms = span.since_ms,
				    .thread = span.thread,
				    .stack = span.stack,
				    .state = visit->state,
				    .is_in_segment = true };
	lru_add(&spans->by_tid, &open->entry);
	span.reason = wait_reason_of(profile, span.stack, visit->state);
	spans->sink.add(spans->sink.context, span);
}

void open_spans_visit(struct open_spans *spans, const struct profile *profile,
		      const struct named_visit *named)
{
	const struct visit *visit = named->visit;
	struct span span = { .thread = named->thread,
			     .stack = named->stack,
			     .reason = REASON_THROTTLED };
	uint64_t start_ns = add_delay(spans, span, visit->time_ns, visit->throttled_ns);

	span.reason = REASON_RUNNABLE;
	add_delay(spans, span, start_ns, visit->runnable_ns);
	if (visit->state != VISIT_NOT_BLOCKED)
		block(spans, profile, named);
}

void open_spans_restart(struct open_spans *spans)
{
	for (struct lru_entry *entry = spans->by_tid.oldest; entry; entry = entry->next)
		((struct open_span *)entry)->is_in_segment = false;
}

void open_spans_release(struct open_spans *spans)
{
	while (spans->by_tid.oldest)
		free(lru_remove(&spans->by_tid, spans->by_tid.oldest));
}
