/* The text of the sort keys of `perf report`, and the filters on them. */
#pragma once

#include "reports/breakdown.h"
#include "reports/perf_options.h"
#include "reports/shown_symbols.h"

/* For each key, a string of the profile. 0 for a key that is not in use. */
struct perf_cells {
	uint32_t text[PERF_KEYS];
	uint32_t overload;
	uint32_t is_kernel;
};

struct perf_columns {
	struct profile *profile;
	const struct perf_options *options;
	struct shown_symbols symbols;
	struct intern groups, places; /* Of struct perf_cells. */
	uint32_t *group_of_thread, *place_of_frame;
	bool *place_passes; /* Whether any of its frames passes the filters. */
};

/* Also removes from @result, and from its summary, the samples that the filters leave out. */
void perf_columns_build(struct perf_columns *columns, struct query_result *result,
			const struct perf_options *options);
void perf_columns_release(struct perf_columns *columns);
/* A symbol's text does not have its mark, "[k] " or "[.] ". */
const char *perf_columns_text(const struct perf_columns *columns, const struct table_row *row,
			      enum perf_key key);
const char *perf_columns_mark(const struct perf_columns *columns, const struct table_row *row);
