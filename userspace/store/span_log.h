/* A writer's spans: those that are open, and what has happened since the last flush. */
#pragma once

#include "store/span_block.h"

struct logged_span {
	struct span span;
	bool is_written; /* A block has opened it. */
};

/* Zeroed is empty. */
struct span_log {
	uint32_t event;
	ARRAY(struct logged_span) open, closed;
	ARRAY(uint32_t) places; /* By thread: the index of its open span, plus one. */
	bool may_continue;      /* Clear it when a new segment starts. */
	int64_t first_ms;       /* Nothing is stated from before this. */
	int64_t flushed_ms;
};

void span_log_release(struct span_log *log);
size_t span_log_memory(const struct span_log *log);

/* One that is open ends the thread's last. */
void span_log_add(struct span_log *log, const struct span *span);
void span_log_end(struct span_log *log, uint32_t thread, int64_t end_ms);
/*
 * Gives the block for the flush of @covered, or false if none is needed. After a break in time or a
 * new segment, it states again whatever is open.
 */
bool span_log_flush(struct span_log *log, struct window covered, struct span_block *out);
