/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Finds the running thread's PyThreadState. The interpreter's own note of it is in thread-local
 * storage, whose place differs by C library and by build. Its lists of threads do not, and they
 * name each thread by pthread_self(), which is the thread pointer.
 */
#pragma once

#include "runtimes/cpython/python_state.h"

#define MAX_PYTHON_THREADS 2048

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 2048);
	__type(key, __u64);
	__type(value, struct python_thread);
} python_threads SEC(".maps");

struct python_loop {
	struct python_walk *walk;
};

/* Returns whether walk->thread.state is this thread's and runs Python, and then sets its frame. */
__noinline int python_enter_thread(struct python_walk *walk)
{
	if (!walk || user_word(walk->thread.state + walk->layout.thread_id) != walk->thread_id)
		return false;

	const struct python_layout *layout = &walk->layout;
	__u64 top = user_word(walk->thread.state + layout->thread_frame);

	walk->cframe = top;
	walk->frame = layout->has_cframes ? user_word(top + layout->cframe_frame) : top;
	/* An idle thread has nothing there, or a placeholder with nothing before it. */
	walk->is_running = user_word(
		top + (layout->has_cframes ? layout->cframe_previous : layout->frame_previous));
	return walk->is_running;
}

static long python_try_thread(__u32 index, struct python_loop *loop)
{
	struct python_walk *walk = loop->walk;
	const struct python_layout *layout = &walk->layout;

	if (walk->thread.state) {
		if (python_enter_thread(walk))
			return 1;
		walk->thread.state = user_word(walk->thread.state + layout->thread_next);
		return 0;
	}
	if (!walk->interpreter)
		return 1;
	walk->thread.state = user_word(walk->interpreter + layout->interpreter_threads);
	walk->interpreter = user_word(walk->interpreter + layout->interpreter_next);
	return 0;
}

/* Returns whether the thread is running Python code. */
static __always_inline bool python_find_thread(struct scratch *scratch, struct python_walk *walk)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 key = mix(scratch->sample.thread.process, scratch->sample.thread.tid);
	struct python_thread *known = bpf_map_lookup_elem(&python_threads, &key);
	__u64 evaluator = scratch->python_evaluator;

	if (!known && !evaluator)
		return false;
	walk->thread.state = 0;
	if (known)
		walk->thread = *known;
	if (evaluator) {
		walk->thread.runtime = evaluator + scratch->python.runtime;
		walk->thread.code_type = evaluator + scratch->python.code_type;
		walk->thread.layout = scratch->python.layout;
	}
	bpf_probe_read_kernel(&walk->layout, sizeof(walk->layout),
			      (const void *)&settings.python_layouts[opaque(walk->thread.layout) %
								     PYTHON_LAYOUTS]);
	walk->thread_id = arch_thread_pointer(task);
	walk->is_running = false;
	if (walk->thread.state && python_enter_thread(walk))
		return true;
	walk->thread.state = 0;
	walk->interpreter = user_word(walk->thread.runtime + walk->layout.runtime_interpreters);
	bpf_loop(MAX_PYTHON_THREADS, python_try_thread, &(struct python_loop){ walk }, 0);
	if (!walk->is_running)
		return false;
	bpf_map_update_elem(&python_threads, &key, &walk->thread, BPF_ANY);
	return true;
}
