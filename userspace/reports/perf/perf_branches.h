/*
 * The branches of one row's call graph, found on demand. A branch is the set of the breakdown's
 * nodes that one path of symbols leads to, so nothing is built for what the threshold prunes.
 */
#pragma once

#include "reports/breakdown.h"
#include "reports/shown_symbols.h"

/* Samples that have come as far as a node. */
struct position {
	uint32_t node;
	struct amount amount;
};

struct branch {
	uint32_t symbol;
	struct amount amount;
	size_t first, count; /* Its positions. */
	size_t depth;        /* How many branches lead to it. */
};

typedef ARRAY(struct position) position_list;

struct branches {
	struct breakdown *breakdown;
	const struct shown_symbols *symbols;
	struct profile *profile;
	bool to_callees;
	/* A stack: the caller may cut it back to drop the positions of branches that are done. */
	position_list positions;
	/* What the last step led to: each fork, whatever its weight, and their sum. */
	ARRAY(struct branch) forks;
	struct amount onward;

	position_list reached;
	uint32_t *fork_of_symbol;  /* Its index plus one, or 0. */
	ARRAY(uint32_t) originals; /* Of the nodes that were added for the row. */
	uint32_t *twins;           /* The other way. */
	size_t node_count;         /* Before any were added. */
	size_t depth_limit;        /* Graphs end after this many frames. */
};

/* Set the first four members, and zero the others. */
void branches_init(struct branches *branches);
void branches_release(struct branches *branches);
/* Steps to the roots of @row's graph. Without @children, only its self samples are in it. */
void branches_start(struct branches *branches, const struct table_row *row, bool children);
void branches_step(struct branches *branches, const struct branch *from);
/* Keeps the forks of at least @least weight, heaviest first, and pushes their positions. */
void branches_keep(struct branches *branches, uint64_t least);
const char *branches_name(const struct branches *branches, uint32_t symbol);
