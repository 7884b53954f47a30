// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The least that a BPF profiler can do: have the kernel walk both stacks, and keep neither. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "floor.h"

char licence[] SEC("license") = "Dual MIT/GPL";

const volatile __u64 scope = 0;

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct floor_state);
} states SEC(".maps");

SEC("perf_event")
int floor_sample(void *context)
{
	if (bpf_get_current_cgroup_id() != scope)
		return 0;

	struct floor_state *state = bpf_map_lookup_elem(&states, &(__u32){ 0 });

	if (!state)
		return 0;
	bpf_get_stack(context, state->kernel, sizeof(state->kernel), 0);

	long size = bpf_get_stack(context, state->user, sizeof(state->user), BPF_F_USER_STACK);

	state->samples++;
	state->user_frames += size > 0 ? size / sizeof(__u64) : 0;
	return 0;
}
