/* What the agent and its helpers cost. A recorded command is a child too, but is left out. */
#pragma once

#include <stdint.h>
#include <sys/resource.h>
#include <sys/types.h>

struct cost {
	pid_t command;
	uint64_t reaped_ns;
	uint64_t taken_ns;
};

void cost_add_reaped(struct cost *cost, const struct rusage *usage);
/* The CPU time since the last call, and the resident memory now, without BPF maps. */
void cost_take(struct cost *cost, uint64_t *cpu_ns, uint64_t *memory_bytes);
