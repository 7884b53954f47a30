/* Self and total amounts by group. Memory grows with the rows and one segment, not with time. */
#pragma once

#include "query/amount.h"
#include "query/grouping.h"
#include "query/query.h"

struct table_row {
	struct group group;
	struct amount self;  /* Samples whose leaf is here. */
	struct amount total; /* Samples with any frame here, each counted once. */
};

enum table_measure {
	MEASURE_SELF,
	MEASURE_TOTAL,
};

struct table {
	struct query_summary summary;
	ARRAY(struct table_row) rows; /* Heaviest first. */
};

/* The caller releases @out, also on failure. */
struct error *table_build(const struct query *query, struct grouping *grouping,
			  enum table_measure order, struct table *out);
void table_release(struct table *table);

static inline struct amount table_measure(const struct table_row *row, enum table_measure measure)
{
	return measure == MEASURE_SELF ? row->self : row->total;
}
