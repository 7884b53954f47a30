/* The call graph under a row of `perf report`. */
#pragma once

#include <stdio.h>

#include "reports/perf/perf_branches.h"
#include "reports/perf_options.h"

struct perf_graph {
	FILE *out;
	const struct perf_options *options;
	struct branches *branches;
	uint64_t total_weight;
};

/* @weight is that of the row's first column. */
void perf_graph_write(const struct perf_graph *graph, const struct table_row *row, uint64_t weight);
