/* What changed between two tables that were built with one grouping. */
#pragma once

#include "query/table.h"

struct change {
	struct group group;
	struct amount base, current;
	double difference; /* In rates, as text shows them, or else in shares of each side. */
	double chance;     /* Of such a difference between like windows: see noise.h. */
	bool is_significant;
};

struct comparison {
	bool has_rates;
	size_t significant_count;
	ARRAY(struct change) changes; /* The significant ones first, then by size. */
};

/* There are no changes if either side was not recorded: unknown is not zero. */
struct comparison comparison_create(const struct table *base, const struct table *current,
				    const struct grouping *grouping, enum table_measure measure);
void comparison_release(struct comparison *comparison);
/* @weight in the unit of the differences. */
double comparison_level(const struct comparison *comparison, const struct query_summary *side,
			uint64_t weight);
