/* The options of `perf report` that we take, with perf's spellings and defaults. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

enum perf_key {
	SORT_COMM,
	SORT_DSO,
	SORT_SYMBOL,
	SORT_PID,
	SORT_TID,
	PERF_KEYS,
};

enum graph_style {
	GRAPH_ABSOLUTE,
	GRAPH_FRACTAL,
	GRAPH_FLAT,
	GRAPH_FOLDED,
	GRAPH_NONE,
};

enum graph_order {
	ORDER_DEFAULT, /* Caller, if there is a Children column. */
	ORDER_CALLER,
	ORDER_CALLEE,
};

enum graph_value {
	VALUE_PERCENT,
	VALUE_PERIOD,
	VALUE_COUNT,
};

struct graph_options {
	enum graph_style style;
	enum graph_order order;
	enum graph_value value;
	double threshold;     /* In percent. */
	int64_t branch_limit; /* At each fork. 0 is no limit. */
};

struct perf_options {
	bool children;
	bool show_samples;
	enum perf_key keys[PERF_KEYS];
	size_t key_count;
	bool has_own_keys; /* They are not the default. */
	/* Where "overhead" stands among the keys. Rows go by the keys before it first. */
	bool has_overhead_key;
	size_t keys_before_overhead;
	const char *filters[PERF_KEYS]; /* Comma lists, or NULL. */
	size_t max_stack;               /* 0 is no limit. */
	struct graph_options graph;
};

#define PERF_DEFAULTS                                                                           \
	{                                                                                       \
		.children = true, .keys = { SORT_COMM, SORT_DSO, SORT_SYMBOL }, .key_count = 3, \
		.graph.threshold = 0.5                                                          \
	}

bool perf_sorts_by(const struct perf_options *options, enum perf_key key);

/* Whether graphs run from callers to what they call. */
static inline bool perf_starts_at_callers(const struct perf_options *options)
{
	return options->graph.order == ORDER_DEFAULT ? options->children
						     : options->graph.order == ORDER_CALLER;
}

/* The errors are usage errors. Keys are added to any that were given before. */
struct error *perf_parse_sort(const char *text, struct perf_options *out);
struct error *perf_parse_graph(const char *text, struct graph_options *out);
struct error *perf_parse_percent(const char *text, double *out);
