/* Applies a query's late names and filter to the samples of one segment. */
#pragma once

#include "query/query.h"

/* What segment_filter_test() says of a sample. Zero means that it is not selected. */
enum {
	SAMPLE_KEPT = 1,
	SAMPLE_TRUNCATED = 2,
	SAMPLE_UNNAMED = 4,
};

struct segment_filter;

struct segment_filter *segment_filter_create(const struct query *query, struct profile *profile);
void segment_filter_destroy(struct segment_filter *filter);

/* May change the stack of @sample to one with late names, which it adds to the profile. */
unsigned segment_filter_test(struct segment_filter *filter, struct sample *sample);
