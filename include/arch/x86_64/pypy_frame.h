/* The frame of PyPy's JIT code on x86-64, from rpython/jit/backend/x86/{arch,assembler}.py. */
#pragma once

#include "arch_frame.h"

/* In words from the frame's stack pointer. */
enum {
	PYPY_FRAME_FP = 12,
	PYPY_FRAME_BX = 13,
	PYPY_FRAME_VMPROF = 19,
	PYPY_FRAME_RETURN = 23,
};

/* A helper's frame, with its return address and the argument that some callers push before it. */
#define PYPY_MOST_HELPER_WORDS 8
#define PYPY_MOST_PUSHED_WORDS 1

UNWIND_INLINE struct unwind_rule pypy_frame_rule(void)
{
	struct unwind_rule rule = rule_at_depth(PYPY_FRAME_RETURN * ARCH_WORD);

	rule.fp_slot = PYPY_FRAME_RETURN + 1 - PYPY_FRAME_FP;
	rule.bx_slot = PYPY_FRAME_RETURN + 1 - PYPY_FRAME_BX;
	return rule;
}

/* call *%r11, which is how a loop reaches every helper. */
UNWIND_INLINE bool pypy_ends_in_call(__u32 last_four_bytes)
{
	return last_four_bytes >> 8 == 0xd3ff41;
}

/* A loop pushes a double by a sub and then a movsd. Between the two, the slot holds an old word. */
UNWIND_INLINE bool pypy_may_fill_slot(__u32 next_four_bytes)
{
	return (next_four_bytes & 0xff) == 0xf2;
}
