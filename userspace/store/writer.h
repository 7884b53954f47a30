/* Appends to a store. A store has one writer at a time. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"
#include "profile/sample.h"
#include "profile/span.h"

#define STORE_DEFAULT_PATH "/var/lib/stacklog"

/* Zero means no limit. */
struct store_limits {
	int64_t segment_ms; /* By the monotonic clock. */
	int64_t keep_ms;
	int64_t keep_bytes;
	int64_t free_percent; /* Of the disk, to be left to others. */
	bool thins; /* Over @keep_bytes, old segments are thinned before any is removed. */
};

/* What became of one flush. */
struct store_outcome {
	struct error *err; /* The receiver frees it. */
	uint64_t lost;     /* Samples of event 0 newly counted as LOST_WRITE_FAILED. */
	bool is_shut_out; /* The directory has gone, and this process cannot make or use another. */
};

typedef void store_listener(void *context, struct store_outcome outcome);

struct store_writer;

/* Creates @directory if need be, and locks it. Fails at once if it has a writer. */
struct error *store_writer_open(const char *directory, const struct stream *stream,
				const struct store_limits *limits, struct store_writer **out);
/*
 * From now on flushes are queued for a thread, which calls @listener after each. It thins
 * between them, and inherits the caller's signal mask.
 */
struct error *store_writer_start_thread(struct store_writer *writer, store_listener *listener,
					void *context);
/* The stream's own event is number 0. Add any others before the first flush. */
struct error *store_writer_add_event(struct store_writer *writer, const struct event_type *type,
				     uint32_t *number);
/* Waits for the disk, seals the segment and frees @writer. Flush first. */
struct error *store_writer_close(struct store_writer *writer);
/* Takes effect from the next flush. */
void store_writer_set_stream(struct store_writer *writer, const struct stream *stream);

/* The dictionary that samples must refer to. It holds until the next flush. */
struct profile *store_writer_profile(struct store_writer *writer);
/* Changes whenever a flush starts a new dictionary: ids kept from the last one are then void. */
uint64_t store_writer_generation(const struct store_writer *writer);
/* Samples may come out of order, and may be older than the interval that they are flushed in. */
void store_writer_add(struct store_writer *writer, const struct sample *sample);
/*
 * @event is of kind EVENT_WAIT, of which a writer has one. A thread has one open span at most: a
 * second ends the first. What lies before the segment is cut off. A new generation forgets the open
 * spans, but they outlast a failed write.
 */
void store_writer_add_span(struct store_writer *writer, uint32_t event, const struct span *span);
/* Does nothing if @thread has no open span. */
void store_writer_end_span(struct store_writer *writer, uint32_t thread, int64_t end_ms);
void store_writer_add_late_name(struct store_writer *writer, const struct late_name *name);
/* Whether so much was added that it should be flushed now, to bound memory. */
bool store_writer_is_full(const struct store_writer *writer);
/*
 * Writes and syncs what was added, then rotates, thins and expires segments. The writer outlives
 * a failure: what it could not write is reported as LOST_WRITE_FAILED by a later flush. With a
 * thread this neither waits nor fails, and what does not fit its queue is lost in the same way.
 */
struct error *store_writer_flush(struct store_writer *writer, const struct interval *interval);
