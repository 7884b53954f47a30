/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * How long a thread has been kept from a CPU. This is taken from the scheduler's own count and not
 * from the state that a visit finds, since the visit itself takes a CPU from some thread.
 */
#pragma once

#include "core/state.h"
#include "core/visit_records.h"

#define MAX_GROUP_DEPTH 12
/* Less than this part of the time between visits is left to add up. */
#define LEAST_DELAY_PARTS 100

struct visit_round visit_round;

struct delay_memo {
	__u64 sent_ns; /* The scheduler's count, as far as it has been sent. It can be ahead. */
	__u64 throttled_ns;
};

/* What the quotas of a thread's task group, and of those above it, have done. */
struct throttling {
	__u64 past_ns;
	__u64 is_current;
};

__noinline int group_throttling(__u64 address, struct throttling *out)
{
	for (int depth = 0; out && address && depth < MAX_GROUP_DEPTH; depth++) {
		struct task_group *group = (void *)address;
		__u64 list = address + bpf_core_field_offset(group->cfs_bandwidth.throttled_cfs_rq);

		out->past_ns += BPF_CORE_READ(group, cfs_bandwidth.throttled_time);
		out->is_current |=
			(__u64)BPF_CORE_READ(group, cfs_bandwidth.throttled_cfs_rq.next) != list;
		address = (__u64)BPF_CORE_READ(group, parent);
	}
	return 0;
}

static __always_inline struct throttling task_throttling(struct task_struct *task)
{
	struct throttling found = { 0 };

	if (bpf_core_field_exists(struct task_group, cfs_bandwidth.throttled_time))
		group_throttling((__u64)BPF_CORE_READ(task, sched_task_group), &found);
	return found;
}

static __always_inline __u64 task_run_delay(struct task_struct *task)
{
	return bpf_core_field_exists(task->sched_info.run_delay) ? task->sched_info.run_delay : 0;
}

/*
 * For a thread's first visit. One that lives for less than the time between visits is seldom met,
 * so it stands for all that time, in the proportion that it has been delayed so far.
 */
static __always_inline __u64 delay_begin(struct delay_memo *memo, struct task_struct *task)
{
	const struct visit_round *round = &visit_round;
	__u64 age_us = (bpf_ktime_get_ns() - task->start_time) / 1000 + 1;

	memo->sent_ns = task_run_delay(task);
	memo->throttled_ns = task_throttling(task).past_ns;
	if (!round->previous_ns || task->start_time < round->previous_ns)
		return 0;
	return memo->sent_ns / age_us * ((round->time_ns - round->previous_ns) / 1000);
}

/* The scheduler adds a delay only when it ends, so one that outlasts two visits is taken ahead. */
static __always_inline __u64 delay_since(const struct delay_memo *memo, struct task_struct *task,
					 bool is_starved)
{
	const struct visit_round *round = &visit_round;
	__s64 unsent = (__s64)(task_run_delay(task) - memo->sent_ns);

	return (unsent > 0 ? unsent : 0) + (is_starved ? round->time_ns - round->previous_ns : 0);
}

/*
 * Shares @delay_ns out between the two causes, which the scheduler's count both has. Throttling is
 * counted only when it ends, so a delay that is taken ahead goes by whether there is any now.
 */
static __always_inline void delay_divide(struct delay_memo *memo, struct task_struct *task,
					 __u64 delay_ns, bool is_starved, struct visit *visit)
{
	struct throttling found = task_throttling(task);
	__u64 throttled =
		found.past_ns > memo->throttled_ns ? found.past_ns - memo->throttled_ns : 0;

	memo->throttled_ns = found.past_ns;
	visit->throttled_ns =
		throttled > delay_ns || (is_starved && found.is_current) ? delay_ns : throttled;
	visit->runnable_ns = delay_ns - visit->throttled_ns;
}
