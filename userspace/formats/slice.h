/* What a query selects, as one file that reads as a store. */
#pragma once

#include "query/query.h"

/*
 * Writes every event, unless one was chosen, and holds one segment in memory at a time. Sets
 * *summary to that of the selection.
 */
struct error *slice_write(int fd, const struct query *query, struct query_summary *summary);
