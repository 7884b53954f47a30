/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Walks the running thread's Python frames, for the agent to set among its native ones. */
#pragma once

#include "runtimes/cpython/python_code.h"
#include "runtimes/cpython/python_thread.h"

/* Past the last frame that fits, the walk goes on to the end of the group, for its anchor. */
#define MAX_PYTHON_STEPS 4096

static __always_inline struct python_frame *python_frame_at(struct python_walk *walk, __u64 index)
{
	__u64 at = opaque(walk->record.span_count + index);

	/* Hidden twice, or the compiler makes the pointer before it checks the bound. */
	return at < MAX_PYTHON_ITEMS ? &walk->record.items[opaque(at)].frame : NULL;
}

static __always_inline int python_end_group(struct python_walk *walk, __u64 anchor)
{
	struct python_frame *last = python_frame_at(walk, walk->record.frame_count - 1);

	if (walk->record.frame_count && last && !last->anchor)
		last->anchor = anchor;
	walk->in_first_group = false;
	if (walk->is_full)
		return UNWIND_TOO_DEEP;
	return walk->frame ? UNWIND_CONTINUES : UNWIND_WHOLE;
}

/* Where there are cframes, a group ends at the frame that the cframe before its own was running. */
static __always_inline void python_find_group_end(struct python_walk *walk)
{
	__u64 outer = user_word(walk->cframe + walk->layout.cframe_previous);

	walk->group_end = user_word(outer + walk->layout.cframe_frame);
}

static __always_inline int python_check_entry(const struct python_walk *walk)
{
	return walk->frame == walk->group_end ? UNWIND_CONTINUES : UNWIND_UNREADABLE_STACK;
}

__noinline int python_step(struct python_walk *walk)
{
	if (!walk)
		return UNWIND_UNREADABLE_STACK;

	const struct python_layout *layout = &walk->layout;
	__u64 frame = walk->frame;

	if (layout->has_cframes && frame == walk->group_end) {
		__u64 anchor = walk->cframe;

		walk->cframe = user_word(anchor + layout->cframe_previous);
		python_find_group_end(walk);
		return python_end_group(walk, anchor);
	}
	if (bpf_probe_read_user(walk->object, PYTHON_FRAME_BYTES, (void *)frame))
		return UNWIND_UNREADABLE_STACK;
	walk->frame = python_field(walk, layout->frame_previous);
	if (walk->frame == frame)
		return UNWIND_UNREADABLE_STACK;
	if (layout->entry_owner &&
	    (__u8)python_field(walk, layout->frame_owner) >= layout->entry_owner)
		return layout->has_cframes ? python_check_entry(walk)
					   : python_end_group(walk, frame);

	struct python_frame *next = python_frame_at(walk, walk->record.frame_count);

	if (!next || walk->record.frame_count >= MAX_PYTHON_FRAMES) {
		walk->is_full = true;
		return UNWIND_CONTINUES;
	}
	if (!python_identify_code(walk,
				  python_field(walk, layout->frame_code) & ~PYTHON_REFERENCE_TAGS))
		return UNWIND_UNREADABLE_STACK;
	*next = (struct python_frame){ walk->code.id };
	walk->record.frame_count += !walk->is_shim;
	return UNWIND_CONTINUES;
}

static long python_next(__u32 index, struct python_loop *loop)
{
	struct python_walk *walk = loop->walk;

	walk->record.outcome = python_step(walk);
	/* The evaluator shows its cframe before it has filled it in. It runs no frame yet. */
	if (walk->record.outcome == UNWIND_UNREADABLE_STACK && walk->layout.has_cframes &&
	    walk->in_first_group) {
		walk->record.outcome = UNWIND_CONTINUES;
		walk->record.frame_count = 0;
		walk->is_full = false;
		walk->frame = walk->group_end;
	}
	return walk->record.outcome != UNWIND_CONTINUES;
}

__noinline int python_walk_stack(struct scratch *scratch)
{
	struct python_walk *walk = python_walk_get();

	if (!scratch || !walk || !python_find_thread(scratch, walk))
		return 0;

	struct python_record *record = &walk->record;

	record->head = attachment_for(scratch, RECORD_PYTHON);
	record->span_count = scratch->python_spans;
	record->frame_count = 0;
	walk->last_code = walk->last_file = 0;
	walk->is_full = false;
	walk->in_first_group = true;
	if (walk->layout.has_cframes)
		python_find_group_end(walk);
	bpf_loop(MAX_PYTHON_STEPS, python_next, &(struct python_loop){ walk }, 0);
	if (record->outcome == UNWIND_CONTINUES)
		record->outcome = UNWIND_TOO_DEEP;

	__u64 items = opaque(record->span_count + record->frame_count);

	if (items > MAX_PYTHON_ITEMS || bpf_ringbuf_output(&ring, record,
							   offsetof(struct python_record, items) +
								   items * sizeof(*record->items),
							   BPF_RB_NO_WAKEUP))
		scratch->announcement_lost = true;
	return 0;
}

/* A native walk that was cut short may not have got as far as the interpreter. */
static __always_inline void python_sample(struct scratch *scratch)
{
	if (settings.walk_python && scratch->sample.user_count &&
	    (scratch->python_spans || scratch->sample.outcome != UNWIND_WHOLE))
		python_walk_stack(scratch);
}
