/* Turns visits to threads, in the order in which they were made, into spans of waiting. */
#pragma once

#include "base/lru.h"
#include "core/visit_records.h"
#include "profile/profile.h"
#include "profile/span.h"

/* Times are still those of the monotonic clock. */
struct span_sink {
	void *context;
	void (*add)(void *context, struct span span);
	/* Ends the open span of the profile's @thread. */
	void (*end)(void *context, uint32_t thread, int64_t end_ms);
};

/* Set sink, and leave the rest zero. */
struct open_spans {
	struct span_sink sink;
	struct lru by_tid;
};

struct named_visit {
	const struct visit *visit;
	uint32_t thread, stack; /* Entries of the profile. */
	uint64_t place; /* A hash of the thread and its frames, the same in every profile. */
};

void open_spans_visit(struct open_spans *spans, const struct profile *profile,
		      const struct named_visit *named);
/* Ends the thread's span, if it has one. */
void open_spans_end(struct open_spans *spans, uint32_t tid, const struct visit *visit);
/* For a new segment, which has none of them: each is added again at its thread's next visit. */
void open_spans_restart(struct open_spans *spans);
void open_spans_release(struct open_spans *spans);
