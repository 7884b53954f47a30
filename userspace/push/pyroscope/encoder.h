/* Gathers samples from any dictionaries, and cuts them into requests of one profile each. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "push/pyroscope/series.h"

/* Before compression. A profile ends with the stack that takes it past this size. */
#define PUSH_PROFILE_BYTES ((size_t)1 << 20)
/*
 * Pyroscope's default rate limit has a burst of 2 MiB, labels included, and answers anything larger
 * with 429 for ever. Only a request of one stack is ever larger than this.
 */
#define PUSH_LARGEST_PROFILE_BYTES ((size_t)1900 << 10)

struct push_request {
	struct buffer body;
	uint64_t samples;
	uint64_t profile_bytes; /* Before compression. */
};

struct push_sink {
	void *context;
	struct error *(*take)(void *context, const struct push_request *request);
};

struct pyroscope_encoder;

/* A profile will cover about @interval_ms. @labels must outlive the batch. */
struct pyroscope_encoder *pyroscope_encoder_create(int64_t interval_ms, const push_labels *labels);
void pyroscope_encoder_destroy(struct pyroscope_encoder *encoder);
DEFINE_RELEASE(pyroscope_encoder, pyroscope_encoder_destroy)

/* Copies what it needs. */
void pyroscope_encoder_add(struct pyroscope_encoder *encoder, const struct profile *profile,
			   const struct stream *stream, const struct sample *samples, size_t count);
/* Whether it covers an interval, or holds as much as a batch should. */
bool pyroscope_encoder_is_full(const struct pyroscope_encoder *encoder);
/*
 * Call it once, last. Pyroscope keeps only one profile for each series and time, so every request
 * gets a nanosecond of its own, counted from @salt: let that differ from batch to batch.
 */
struct error *pyroscope_encoder_finish(struct pyroscope_encoder *encoder, uint64_t salt,
				       struct push_sink sink);
