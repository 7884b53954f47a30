/* Numbers threads as TAU does: by node, which is the MPI rank, and by thread within it. */
#pragma once

#include "reports/breakdown.h"

struct tau_thread {
	uint64_t start_ms;
	uint32_t host, pid, tid;
	uint32_t rank;
	uint32_t id; /* Its place in the order of arrival. */
	uint32_t name;
	uint32_t node, number;
	struct amount amount;
};

struct tau_nodes {
	ARRAY(struct tau_thread) threads; /* By node and number. */
	uint32_t *group_of_thread;        /* Indexes into @threads, for a breakdown. */
	bool has_ranks;                   /* Without, each process is a node. */
	uint64_t unranked;                /* Samples left out, such as the launcher's. */
};

void tau_nodes_build(struct tau_nodes *nodes, const struct query_result *result);
void tau_nodes_release(struct tau_nodes *nodes);
