// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The sampler: one record for each tick of a CPU's clock that finds work in scope. */
#include "runtimes/cpython/python_walk.h"
#include "walk/thread.h"
#include "walk/user_stack.h"

/* The kernel lends its tracing helpers only to programs with a licence that suits the GPL. */
char licence[] SEC("license") = "Dual MIT/GPL";

/* Softirqs run on the CPU's interrupt stack, and all else that the idle task does on its own. */
static __always_inline bool is_idle(struct task_struct *task, __u64 sp)
{
	return !task->pid && sp >= opaque((__u64)task->stack) &&
	       sp <= opaque((__u64)bpf_task_pt_regs(task));
}

static __always_inline void take_kernel_stack(struct bpf_perf_event_data *context,
					      struct scratch *scratch)
{
	long size = 0;

	if (arch_is_in_kernel(&context->regs))
		size = bpf_get_stack(context, scratch->words, MAX_KERNEL_FRAMES * sizeof(__u64), 0);
	scratch->sample.kernel_count = size > 0 ? size / sizeof(__u64) : 0;
	walk_keep_frames(scratch, 0);
}

/* A runtime's files go when its container does, so the agent must not wait for its timer. */
static __always_inline void notice_jit(struct scratch *scratch)
{
	__u64 key = ~scratch->sample.thread.process;

	if (!scratch->saw_jit || scratch->last_jit_process == key)
		return;
	scratch->last_jit_process = key;
	if (!was_seen(key)) {
		mark_seen(key);
		scratch->wake_agent = true;
	}
}

static __always_inline void send_sample(struct scratch *scratch)
{
	__u64 words = opaque(scratch->word_count);
	bool wake = scratch->wake_agent ||
		    bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) > settings.ring_bytes / 8;

	if (scratch->announcement_lost || words > SAMPLE_WORDS ||
	    bpf_ringbuf_output(&ring, &scratch->sample,
			       sizeof(scratch->sample) + words * sizeof(__u64),
			       wake ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP))
		__sync_fetch_and_add(&shared.lost_ring_full, 1);
}

/* Returns 0, so that perf itself records nothing. */
SEC("perf_event")
int stacklog_sample(struct bpf_perf_event_data *context)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (is_idle(task, arch_stack_pointer(&context->regs)))
		return 0;

	struct scratch *scratch = scratch_get();

	if (!scratch)
		return 0;
	scratch->sample.kind = RECORD_SAMPLE;
	scratch->sample.cpu = bpf_get_smp_processor_id();
	scratch->sample.time_ns = bpf_ktime_get_ns();
	scratch->epoch = *(volatile __u64 *)&shared.epoch;
	scratch->mm = task->mm;
	scratch->saw_jit = scratch->wake_agent = scratch->announcement_lost = false;
	if (!thread_update(scratch, task))
		return 0;
	take_kernel_stack(context, scratch);
	walk_user_stack(scratch, task);
	python_sample(scratch);
	notice_jit(scratch);
	send_sample(scratch);
	return 0;
}

/* A walk up the parents would lose daemons, and a cgroup of our own would falsify the labels. */
SEC("tp_btf/sched_process_fork")
int stacklog_fork(__u64 *arguments)
{
	struct task_struct *parent = (void *)arguments[0], *child = (void *)arguments[1];

	if (bpf_task_storage_get(&marks, parent, NULL, 0))
		bpf_task_storage_get(&marks, child, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	return 0;
}

static long note_start(struct task_struct *task, struct vm_area_struct *area, __u64 *start)
{
	*start = area->vm_start;
	return 0;
}

/*
 * Run by the agent in its own context, before it records. Notes the agent's namespaces, and
 * compares our walk of its mappings with the kernel's, at the address that it passes.
 */
SEC("raw_tp")
int stacklog_check(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct scratch *scratch = scratch_get();
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	__u64 address = context->args[0], start = 0;

	shared.pid_level = BPF_CORE_READ(pid, level);

	struct upid *number = pid_at_level(pid, shared.pid_level);

	shared.pid_namespace = (__u64)BPF_CORE_READ(number, ns);
	shared.mount_namespace = (__u64)BPF_CORE_READ(task, nsproxy, mnt_ns);
	if (!scratch || bpf_find_vma(task, address, note_start, &start, 0))
		return CHECK_BUSY;
	return maple_find(&scratch->maple, BPF_CORE_READ(task, mm), address) &&
			       scratch->maple.first == start
		       ? CHECK_AGREES
		       : CHECK_DISAGREES;
}
