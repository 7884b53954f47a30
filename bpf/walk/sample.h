/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The beginning and the end of a sample, whatever its event. */
#pragma once

#include "walk/thread.h"
#include "walk/user_stack.h"

/* Returns NULL if @task is not in scope. */
static __always_inline struct scratch *sample_begin(struct task_struct *task,
						    enum record_event event, __u64 weight)
{
	struct scratch *scratch = scratch_get();

	if (!scratch)
		return NULL;

	struct sample_record *sample = &scratch->walk.sample;

	sample->kind = RECORD_SAMPLE;
	sample->cpu = bpf_get_smp_processor_id();
	sample->time_ns = bpf_ktime_get_ns();
	sample->event = event;
	sample->weight = weight;
	scratch->epoch = *(volatile __u64 *)&shared.epoch;
	scratch->mm = task->mm;
	scratch->walk.saw_jit = scratch->wake_agent = scratch->announcement_lost = false;
	return thread_update(scratch, task) ? scratch : NULL;
}

/* A runtime's files go when its container does, so the agent must not wait for its timer. */
static __always_inline void notice_jit(struct scratch *scratch)
{
	__u64 key = ~scratch->walk.sample.thread.process;

	if (!scratch->walk.saw_jit || scratch->last_jit_process == key)
		return;
	scratch->last_jit_process = key;
	if (!was_seen(key)) {
		mark_seen(key);
		scratch->wake_agent = true;
	}
}

__noinline int sample_send(struct scratch *scratch)
{
	if (!scratch)
		return 0;
	notice_jit(scratch);

	struct walk *walk = &scratch->walk;
	bool wake = scratch->wake_agent ||
		    bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) > settings.ring_bytes / 8;
	__u64 words = opaque(walk->word_count);

	if (scratch->announcement_lost || words > SAMPLE_WORDS ||
	    bpf_ringbuf_output(&ring, &walk->sample, sizeof(walk->sample) + words * sizeof(__u64),
			       wake ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP))
		__sync_fetch_and_add(&shared.lost_ring_full, 1);
	return 0;
}

/* Call it once the event has put @kernel_bytes of kernel addresses into the walk's words. */
static __always_inline void sample_finish(struct scratch *scratch, struct task_struct *task,
					  long kernel_bytes)
{
	scratch->walk.sample.kernel_count = kernel_bytes > 0 ? kernel_bytes / sizeof(__u64) : 0;
	walk_keep_frames(&scratch->walk, 0);
	walk_user_stack(scratch, task);
	sample_send(scratch);
}
