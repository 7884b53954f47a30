/* An event in steps of time, by group. Code keys go by the leaf. */
#pragma once

#include "query/amount.h"
#include "query/grouping.h"
#include "query/query.h"

enum {
	SERIES_STEPS_MOST = 100000
};

struct series_part {
	uint64_t step;
	struct group group;
	struct amount amount;
};

struct series_step {
	struct window window; /* The first and the last are cut to the query's. */
	int64_t recorded_ms;
	uint64_t lost;
	struct amount amount;
	const struct series_part *parts; /* Heaviest first. */
	size_t part_count;
};

struct series {
	struct query_summary summary;
	int64_t step_ms;
	int64_t origin_ms; /* Where the first step would start if it were not cut. */
	ARRAY(struct series_step) steps;
	ARRAY(struct series_part) parts;
};

/* A run of steps well above the usual level, around the busiest. */
struct spike {
	size_t first, last;
	double usual_cores;
	struct group culprit; /* It gained the most over its own usual level. */
	double culprit_cores; /* What it gained. */
};

/* A @step_ms of 0 chooses a round one. The caller releases @out, also on failure. */
struct error *series_build(const struct query *query, struct grouping *grouping, int64_t step_ms,
			   struct series *out);
void series_release(struct series *series);

size_t series_step_of(const struct series *series, int64_t moment);
/* @weight in each recorded nanosecond of @step: cores, or see struct unit. */
double series_cores(const struct series_step *step, uint64_t weight);
/* The busiest step. There must be samples. */
size_t series_peak(const struct series *series);
/* Returns false if the peak does not stand out. */
bool series_find_spike(const struct series *series, struct spike *out);
