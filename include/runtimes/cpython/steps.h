/*
 * Walks the running thread's Python frames. Each call of the evaluator keeps a structure on the
 * native stack, whose address is the anchor of the frames that it runs.
 */
#pragma once

#include "runtimes/common/side_stack.h"
#include "runtimes/cpython/code.h"
#include "runtimes/cpython/thread.h"

UNWIND_INLINE int python_end_group(struct walk *walk, __u64 anchor)
{
	struct python_work *work = python_work(walk);

	work->phase = PYTHON_IN_LATER_GROUPS;
	return side_stack_end_group(walk, anchor) ?: work->frame ? UNWIND_CONTINUES : UNWIND_WHOLE;
}

UNWIND_INLINE int python_add_frame(struct walk *walk)
{
	const struct python_layout *layout = &python_file(walk)->layout;
	struct python_work *work = python_work(walk);
	__u64 code = python_field(work, layout->frame_code) & ~PYTHON_REFERENCE_TAGS;
	__u64 instruction =
		(python_field(work, layout->frame_instruction) - code - layout->code_instructions) /
		PYTHON_INSTRUCTION_BYTES;

	if (!cpython_identify_code(walk, code))
		return UNWIND_UNREADABLE_STACK;

	const struct script_frame frame = {
		.code = work->code_id,
		.detail = instruction < work->instruction_count ? instruction + 1 : 0,
	};

	if (!work->is_shim)
		side_stack_add(walk, frame);
	return UNWIND_CONTINUES;
}

WALK_FUNCTION int cpython_next_frame(struct walk *walk)
{
	if (!walk)
		return UNWIND_UNREADABLE_STACK;

	const struct python_layout *layout = &python_file(walk)->layout;
	struct python_work *work = python_work(walk);
	__u64 frame = work->frame;

	if (layout->has_cframes && frame == work->group_end) {
		__u64 anchor = work->cframe;

		work->cframe = walk_read_word(walk, anchor + layout->cframe_previous);
		python_find_group_end(walk);
		return python_end_group(walk, anchor);
	}
	if (!walk_read(walk, frame, work->object, PYTHON_FRAME_BYTES))
		return UNWIND_UNREADABLE_STACK;
	work->frame = python_field(work, layout->frame_previous);
	if (work->frame == frame)
		return UNWIND_UNREADABLE_STACK;
	if (!layout->entry_owner ||
	    (__u8)python_field(work, layout->frame_owner) < layout->entry_owner)
		return side_stack_has_room(walk) ? python_add_frame(walk) : UNWIND_CONTINUES;
	if (!layout->has_cframes)
		return python_end_group(walk, frame);
	return work->frame == work->group_end ? UNWIND_CONTINUES : UNWIND_UNREADABLE_STACK;
}

UNWIND_INLINE int cpython_step(struct walk *walk)
{
	struct python_work *work = python_work(walk);

	if (work->phase == PYTHON_BEGINNING)
		return cpython_begin(walk);
	if (work->phase == PYTHON_SEEKING_THREAD)
		return cpython_seek_thread(walk);

	int outcome = cpython_next_frame(walk);

	/* The evaluator shows its cframe before it has filled it in. It runs no frame yet. */
	if (outcome != UNWIND_UNREADABLE_STACK || !python_file(walk)->layout.has_cframes ||
	    work->phase != PYTHON_IN_FIRST_GROUP)
		return outcome;
	side_stack_drop_group(walk);
	work->frame = work->group_end;
	return UNWIND_CONTINUES;
}
