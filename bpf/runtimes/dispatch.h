/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Calls the steps of the sampled process's runtimes. One that is not loaded is dead code. */
#pragma once

#include "runtimes/common/side_stack.h"
#include "runtimes/processes.h"
#include "runtimes/table.h"

#define IS_RUNTIME(id, name) \
	(settings.loaded_runtimes & 1u << RUNTIME_ID(name) && (id) == RUNTIME_ID(name))
#define CALL_UNWIND(name, unwind, side_step) \
	if (IS_RUNTIME(id, name))            \
		return unwind(walk);
#define CALL_SIDE_STEP(name, unwind, side_step) \
	if (IS_RUNTIME(id, name))               \
		return side_step(walk);

/* In that dead code, the agent puts this in the place of each of the runtime's functions. */
__noinline int step_left_out(void)
{
	return WALK_DECLINES;
}

static __always_inline int dispatch_unwind(struct walk *walk, __u32 id)
{
	RUNTIME_TABLE(CALL_UNWIND)
	return WALK_DECLINES;
}

static __always_inline int dispatch_side_step(struct walk *walk, __u32 id)
{
	RUNTIME_TABLE(CALL_SIDE_STEP)
	return WALK_DECLINES;
}

/* For a moment after a runtime is first met, it has a layout and this program lacks its steps. */
static __always_inline bool runtime_is_ready(const struct walked_runtime *runtime)
{
	return runtime->layout.state == LAYOUT_READY &&
	       settings.loaded_runtimes >> runtime->instance.id % 32 & 1;
}

static __always_inline bool runtime_drops_frame_pointers(const struct walked_runtime *runtime)
{
	return runtime->layout.state != LAYOUT_OFF && !runtime->layout.keeps_frame_pointers;
}

/* Offers walk->frame to the runtimes that may own it. Inlined, it leaves them one more call. */
static __always_inline int runtimes_unwind(struct walk *walk)
{
	bool is_anonymous = walk->frame.file == FILE_JIT;

	for (int slot = 0; slot < RUNTIME_SLOTS; slot++) {
		const struct walked_runtime *runtime = &walk->runtimes[slot];

		if (!is_anonymous && walk->frame.file != runtime->instance.file)
			continue;
		if (runtime_is_ready(runtime)) {
			int outcome = dispatch_unwind(walk, runtime->instance.id);

			if (outcome != WALK_DECLINES)
				return outcome;
		} else if (is_anonymous && runtime_drops_frame_pointers(runtime)) {
			/* To follow the frame pointer could leave callers out. */
			walk_add_frame(walk, walk->frame);
			return UNWIND_NO_TABLE;
		}
	}
	return WALK_DECLINES;
}

static long side_next(__u32 index, struct loop *loop)
{
	struct walk *walk = &loop->scratch->walk;

	walk->side.outcome = dispatch_side_step(walk, walk->runtimes[SLOT_SIDE_STACK].instance.id);
	return walk->side.outcome != UNWIND_CONTINUES;
}

__noinline int side_stack_send(struct scratch *scratch)
{
	if (!scratch)
		return 0;

	struct side_record *record = &scratch->walk.side;
	__u64 items = opaque(record->span_count + record->item_count);

	record->head = attachment_for(scratch, RECORD_SIDE_STACK);
	if (record->outcome == UNWIND_CONTINUES)
		record->outcome = UNWIND_TOO_DEEP;
	if (items > MAX_SIDE_ITEMS ||
	    bpf_ringbuf_output(&ring, record,
			       offsetof(struct side_record, items) + items * sizeof(*record->items),
			       BPF_RB_NO_WAKEUP))
		scratch->announcement_lost = true;
	return 0;
}

static __always_inline void runtimes_walk_side_stack(struct scratch *scratch)
{
	struct walk *walk = &scratch->walk;

	/* A native walk that was cut short may not have got as far as the interpreter. */
	if (!runtime_is_ready(&walk->runtimes[SLOT_SIDE_STACK]) ||
	    (!walk->side.span_count && walk->sample.outcome == UNWIND_WHOLE))
		return;
	bpf_loop(MAX_SIDE_STEPS, side_next, &(struct loop){ scratch }, 0);
	if (walk->side.outcome != WALK_DECLINES)
		side_stack_send(scratch);
}
