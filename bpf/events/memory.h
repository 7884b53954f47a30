/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Growth of resident memory. The kernel's tracepoint rss_stat fires wherever a process's count of
 * resident pages changes, so unlike a page fault's event it also sees mlock(), MAP_POPULATE and the
 * true size of a huge page. A sample is taken each time the process has passed its last sampled
 * size by about a step, and weighs exactly that much. So memory that is freed and touched again
 * counts once, and no process is ever given more than it grew.
 */
#pragma once

#include "events/cpu.h"

/* A CPU's step doubles with each run of samples past a burst, and halves again as time passes. */
#define LEAST_GROWTH_STEP (256 << 10)
#define GROWTH_STEP_DOUBLINGS 6
#define GROWTH_BURST_SAMPLES 1536
#define GROWTH_SAMPLES_PER_DOUBLING 512
#define GROWTH_SAMPLE_NS 100000000ull

enum {
	RSS_FILE,
	RSS_ANONYMOUS,
	RSS_SWAPPED,
	RSS_SHARED,
	RSS_KINDS
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct percpu_counter {
	__s64 count;
};

struct mm_struct___rss {
	struct percpu_counter rss_stat[RSS_KINDS];
};

struct mm_rss_stat {
	struct {
		__s64 counter;
	} count[RSS_KINDS];
};

struct mm_struct___rss_6_1 {
	struct mm_rss_stat rss_stat;
};

#pragma clang attribute pop

/* Of a process, and kept with its leader. */
struct growth_memo {
	__u64 exec_count; /* Plus one. */
	__s64 counted_pages;
};

struct growth_pace {
	__s64 last_pages;
	/* When the CPU's samples so far would have been due, at one each GROWTH_SAMPLE_NS. */
	__u64 due_ns;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct growth_memo);
} growth_memos SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct growth_pace);
} growth_paces SEC(".maps");

/* The kernel adds to these in batches: of 32 pages or more for a CPU, or in 6.1 of 64 faults. */
static __always_inline __s64 resident_pages(const void *mm)
{
	const struct mm_struct___rss_6_1 *old = mm;
	const struct mm_struct___rss *new = mm;

	/* The verifier of 6.1 refuses a direct read from an array of a typedef. */
	if (bpf_core_field_exists(old->rss_stat.count))
		return BPF_CORE_READ(old, rss_stat.count[RSS_FILE].counter) +
		       BPF_CORE_READ(old, rss_stat.count[RSS_ANONYMOUS].counter) +
		       BPF_CORE_READ(old, rss_stat.count[RSS_SHARED].counter);
	return new->rss_stat[RSS_FILE].count + new->rss_stat[RSS_ANONYMOUS].count +
	       new->rss_stat[RSS_SHARED].count;
}

/* It varies, lest it keep time with a program that takes turns between allocations. */
static __always_inline __u64 growth_step(const struct growth_pace *pace, __u64 now_ns)
{
	__u64 ahead = pace->due_ns > now_ns ? (pace->due_ns - now_ns) / GROWTH_SAMPLE_NS : 0;
	__u64 step = LEAST_GROWTH_STEP;

	if (ahead > GROWTH_BURST_SAMPLES)
		step <<= (ahead - GROWTH_BURST_SAMPLES) / GROWTH_SAMPLES_PER_DOUBLING;
	return step / 2 + (bpf_get_prandom_u32() & (step - 1));
}

static __always_inline void growth_pace_advance(struct growth_pace *pace, __u64 now_ns)
{
	const __u64 most_ahead =
		GROWTH_BURST_SAMPLES + GROWTH_SAMPLES_PER_DOUBLING * GROWTH_STEP_DOUBLINGS;

	if (pace->due_ns < now_ns)
		pace->due_ns = now_ns;
	if (pace->due_ns < now_ns + most_ahead * GROWTH_SAMPLE_NS)
		pace->due_ns += GROWTH_SAMPLE_NS;
}

/* Returns the bytes that this thread is to report, or 0. Growth that it leaves goes to the next. */
static __always_inline __u64 growth_claim(struct task_struct *task, struct growth_pace *pace,
					  __s64 pages)
{
	struct growth_memo *memo = bpf_task_storage_get(&growth_memos, task->group_leader, NULL,
							BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (!memo)
		return 0;
	/* What it had before the recording, or got from its parent, is no growth. */
	if (memo->exec_count != task->self_exec_id + 1) {
		memo->counted_pages = pages;
		memo->exec_count = task->self_exec_id + 1;
	}

	__s64 counted = *(volatile __s64 *)&memo->counted_pages;

	if (pages <= counted)
		return 0;

	__u64 bytes = (pages - counted) * settings.page_bytes, now_ns = bpf_ktime_get_ns();

	if (bytes < growth_step(pace, now_ns) || !ring_has_room_for_copies() ||
	    __sync_val_compare_and_swap(&memo->counted_pages, counted, pages) != counted)
		return 0;
	growth_pace_advance(pace, now_ns);
	return bytes;
}

SEC("tp_btf/rss_stat")
int stacklog_growth(__u64 *arguments)
{
	struct growth_pace *pace = bpf_map_lookup_elem(&growth_paces, &(__u32){ 0 });
	const struct mm_struct *mm = (void *)arguments[0];
	__s64 pages = resident_pages(mm);

	/* Most page faults end here. */
	if (!pace || pages == pace->last_pages)
		return 0;
	pace->last_pages = pages;

	struct task_struct *task = bpf_get_current_task_btf();

	/* Fork, exec, reclaim and debuggers change the counts of other processes. */
	if (task->mm != mm || !thread_is_in_scope(task))
		return 0;

	/* The CPU's own sampler can interrupt us, so we have a scratch of our own. */
	__u32 cpu = bpf_get_smp_processor_id();
	struct scratch *scratch = scratch_at(settings.visitor_cpu + cpu);
	__u64 bytes = growth_claim(task, pace, pages);

	if (!scratch || !bytes)
		return 0;
	scratch->may_defer = true;
	/* The kernel's frames are left out: they would only say that a page was touched. */
	if (sample_prepare(scratch, settings.visitor_cpu + 1 + cpu, task, RECORD_EVENT_MEMORY,
			   bytes))
		sample_finish(scratch, task, 0);
	return 0;
}
