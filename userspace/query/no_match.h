/* Why a query's filters kept nothing, and what would have matched. */
#pragma once

#include "query/nearest.h"
#include "query/query.h"

/* Reads the window again, once or twice for each filter, and sets the hint of @summary. */
struct error *no_match_explain(const struct query *query, struct query_summary *summary);
/* Adds to the hint that @option, given @nearest->wanted, matched nothing. */
void no_match_blame(struct query_summary *summary, const char *option,
		    const struct nearest *nearest);
/* Offers the value of @key in each of the selected samples, heaviest first. */
struct error *no_match_offer(const struct query *query, const char *key, struct nearest *nearest);
