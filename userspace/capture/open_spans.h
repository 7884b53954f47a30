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

/* @thread and @stack are entries of @profile. */
void open_spans_visit(struct open_spans *spans, const struct profile *profile, uint32_t thread,
		      uint32_t stack, const struct visit *visit);
/* Ends the thread's span, if it has one. */
void open_spans_end(struct open_spans *spans, uint32_t tid, const struct visit *visit);
/* Forgets them all without ending any, as the end of a segment does. */
void open_spans_release(struct open_spans *spans);
