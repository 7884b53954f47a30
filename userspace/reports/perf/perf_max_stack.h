/* The option --max-stack of `perf report`. */
#pragma once

#include "query/result.h"
#include "reports/perf_options.h"

/*
 * Keeps the frames at the end of each stack that graphs start from. If that is the root, the leaf
 * stays too, below CALL_CUT, because a sample is still self time of its leaf.
 */
void perf_limit_stacks(struct query_result *result, const struct perf_options *options);
