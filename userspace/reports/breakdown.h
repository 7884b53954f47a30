/*
 * Self and total for each row of a report. A row is a group of threads and a place in the code,
 * and the report decides what those are. Each group has a call tree, so the work grows with the
 * distinct stacks' nodes, not with samples times depth.
 */
#pragma once

#include "query/amount.h"
#include "query/result.h"

#define BREAKDOWN_TRUNCATED UINT32_MAX /* The frame that stands above a stack that is not whole. \
					*/
#define BREAKDOWN_CUT (UINT32_MAX - 1) /* A frame that stands for some that were left out. */
#define BREAKDOWN_LEFT_OUT UINT32_MAX  /* The group of a thread whose samples do not count. */

/* Node 0 means none. A tree's root has no parent, and no frame. */
struct breakdown_node {
	uint32_t parent, first_child, next_sibling;
	uint32_t frame;
	uint32_t outer;       /* The nearest node above that is of the same row. */
	uint32_t next_of_row; /* A list from breakdown_row.first_node. */
	struct amount self, total;
};

struct breakdown_row {
	uint32_t group, place;
	uint32_t first_node;
	struct amount self;
	struct amount total; /* A sample counts once, however often the row recurs in it. */
};

struct breakdown {
	ARRAY(struct breakdown_node) nodes;
	ARRAY(struct breakdown_row) rows; /* In order of their groups. */
};

struct breakdown_keys {
	const uint32_t *groups; /* By thread. Less than the number of threads. */
	const uint32_t *places; /* By frame. Less than the number of frames. */
};

/* A sample without a stack counts as frame 0, which is unknown code. */
void breakdown_build(struct breakdown *breakdown, const struct query_result *result,
		     struct breakdown_keys keys);
void breakdown_release(struct breakdown *breakdown);
/* Adds a node that is a child of @parent, or a root if that is 0. */
uint32_t breakdown_add_node(struct breakdown *breakdown, uint32_t parent, uint32_t frame);
