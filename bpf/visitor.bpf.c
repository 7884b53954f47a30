// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * The visitor: the sampler's walk, compiled again to read other processes' memory. The agent gives
 * it the sampler's maps, but for its scratch, since the sampler can interrupt it.
 */
#include "events/waits.h"

char licence[] SEC("license") = "Dual MIT/GPL";

/*
 * Run by the agent in its own context, with an address and the word that it has there. Returns
 * whether direct_map leads to that word, and leaves the agent's top page table in remote_memory.
 */
SEC("raw_tp")
int stacklog_check_map(struct bpf_raw_tracepoint_args *context)
{
	__u64 address = context->args[0], expected = context->args[1];

	remote_memory_begin(bpf_get_current_task_btf());
	return walk_read_word(NULL, address) == expected;
}
