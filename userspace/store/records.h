/* The blocks that hold samples and intervals. Threads and stacks are stored numbers here. */
#pragma once

#include "profile/sample.h"
#include "store/block.h"

/* Of one block. */
#define RECORDS_MOST_SAMPLES (1 << 20)
#define RECORDS_MOST_INTERVALS (1 << 16)

struct records {
	ARRAY(struct sample) samples;
	ARRAY(struct interval) intervals;
};

void records_release(struct records *records);
struct window records_span(const struct records *records);

/* Puts the samples in the order that takes the fewest bytes, before they get their numbers. */
void records_sort(struct records *records);
/* @header gives the tag, and the kind: BLOCK_SAMPLES, or BLOCK_TOTALS for sums in stack order. */
struct error *records_encode(const struct records *records, struct block_header header,
			     struct buffer *out);
/* Replaces what @out holds. False if @body is malformed. */
bool records_decode(struct block_body *body, const struct block_header *header,
		    struct records *out);

/* Intervals take the first column, in these blocks and in others. @span is the block's. */
void records_put_intervals(struct block_draft *draft, const struct records *records,
			   struct window span);
bool records_get_intervals(struct block_body *body, struct window span, struct records *out);

/* Adds @later to @interval, which then reaches over both. */
void interval_merge(struct interval *interval, const struct interval *later);
