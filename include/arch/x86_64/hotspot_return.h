/* How HotSpot's steps move the registers of x86-64 from a frame to its caller. */
#pragma once

#include "runtimes/hotspot/work.h"

/* 0 if it is lost. */
UNWIND_INLINE __u64 hotspot_frame_pointer(struct walk *walk)
{
	__u64 fp = walk->unwind.registers[REGISTER_FP];

	if (walk->unwind.fp_place == UNWIND_ON_STACK)
		return hotspot_stack_word(walk, fp);
	return walk->unwind.fp_place == UNWIND_IN_HAND ? fp : 0;
}

UNWIND_INLINE void hotspot_note_saved_frame_pointer(struct walk *walk, __u64 address)
{
	walk->unwind.registers[REGISTER_FP] = address;
	walk->unwind.fp_place = UNWIND_ON_STACK;
}

/* Generated code preserves no register but the frame pointer. */
UNWIND_INLINE int hotspot_return(struct walk *walk, __u64 pc, __u64 sp)
{
	if (sp - walk->unwind.registers[REGISTER_SP] > HOTSPOT_MOST_FRAME_BYTES)
		return UNWIND_UNREADABLE_STACK;
	walk->unwind.bx_place = UNWIND_LOST;
	walk->unwind.scratch_lost = true;
	return (int)unwind_enter(&walk->unwind, pc, sp, false);
}

/* Only generated code calls a method, so any other address is a stale word of the stack. */
UNWIND_INLINE int hotspot_return_to_java(struct walk *walk, __u64 pc, __u64 sp)
{
	hotspot_work(walk)->java_caller_sp = sp;
	return hotspot_is_code(walk, pc) ? hotspot_return(walk, pc, sp) : UNWIND_OUTSIDE_CODE;
}
