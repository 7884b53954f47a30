/* Adds up samples and spans by minute, thread and stack, and encodes them as a segment's blocks. */
#pragma once

#include "store/segment_encoder.h"

struct minute_totals {
	struct segment_encoder *encoder;
	struct buffer *out;
	struct window window; /* Of the segment. Nothing is dated outside it. */
	struct intern totals;
	struct sample_block records;
	struct span_block spans;
};

/* The start of the minute that @time_ms is in. */
int64_t minute_of(int64_t time_ms);

struct minute_totals minute_totals_create(struct segment_encoder *encoder, struct buffer *out,
					  struct window window);
void minute_totals_release(struct minute_totals *totals);
/* Whether they should be encoded now, to bound memory. A minute may then have several totals. */
bool minute_totals_are_full(const struct minute_totals *totals);

/* Samples and intervals must be encoded before spans are added, and the other way round. */
void minute_totals_add_sample(struct minute_totals *totals, const struct sample *sample);
void minute_totals_add_interval(struct minute_totals *totals, const struct interval *interval);
struct error *minute_totals_encode_samples(struct minute_totals *totals);
/* @span is closed. A long one is kept as it is. */
void minute_totals_add_span(struct minute_totals *totals, const struct span *span);
struct error *minute_totals_encode_spans(struct minute_totals *totals, uint32_t event);
