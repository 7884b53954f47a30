/* The tree of what calls a function, or of what it calls. */
#pragma once

#include "query/call_tree.h"
#include "query/grouping.h"
#include "query/query.h"

enum call_direction {
	CALLERS,
	CALLEES,
};

/* Keys that are not places: callers that a truncated stack lacks, and all past the depth. */
#define CALLS_TRUNCATED (UINT32_MAX - 1)
#define CALLS_BEYOND_DEPTH (UINT32_MAX - 2)

/*
 * The children of the tree's root are the functions that were asked for. A node's key is a place
 * of the grouping. A sample counts once for each such function, at its outermost call.
 */
struct calls {
	struct query_summary summary;
	struct grouping *grouping; /* By function, then dso. */
	struct tree *tree;
};

/*
 * @pattern is a function's name or a glob; a Python function's may leave out its file. The tree
 * goes @depth calls from the function. The caller releases @out, also on failure.
 */
struct error *calls_build(const struct query *query, const char *pattern,
			  enum call_direction direction, size_t depth, struct calls *out);
void calls_release(struct calls *calls);
