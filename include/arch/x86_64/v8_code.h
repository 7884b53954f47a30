/* The frames of V8's generated code on x86-64, and the instructions that build and leave them. */
#pragma once

#include <stdbool.h>

#include "arch_frame.h"

/* Slots, from the frame pointer. The first is a context, or a marker with the frame's type. */
#define V8_FRAME_MARKER (-8)
#define V8_FRAME_FUNCTION (-16)
#define V8_FRAME_BYTECODE (-32)
#define V8_FRAME_BYTECODE_OFFSET (-40)

#define V8_REGISTER_FUNCTION REGISTER_DI
#define V8_REGISTER_CODE_START REGISTER_CX
#define V8_REGISTER_BYTECODE REGISTER_R12
#define V8_REGISTER_BYTECODE_OFFSET REGISTER_R9

#define V8_CODE_ALIGNMENT 32
#define V8_DEOPT_EXIT_BYTES 4
#define V8_HEAP_PAGE_BYTES (256 << 10)
/* A heap's code, with any copy of the builtins, lies within this. WebAssembly is elsewhere. */
#define V8_CODE_RANGE_BYTES (512 << 20)

/* The bytes around a PC. */
struct v8_code_bytes {
	__u64 before[2];
	__u64 after;
};

enum v8_edge_kind {
	V8_IN_BODY,
	V8_ENTERING, /* The function is still in its register. */
	V8_LEAVING,
};

/* An instruction that runs before its function's frame is whole, or after. */
struct v8_edge {
	struct unwind_rule rule;
	__u64 old_fp; /* When leaving: the frame, which is still there below the stack. Or 0. */
};

UNWIND_INLINE bool v8_starts_with(__u64 code, __u64 bytes, __u64 mask)
{
	return (code & mask) == bytes;
}

/* From V8 14, code that is given up is filled with int3, except where it has relocations. */
UNWIND_INLINE bool v8_is_zapped(const struct v8_code_bytes *code)
{
	return (__u8)code->after == 0xcc;
}

/* call *%rcx, and then mov -0x20(%rbp), %r12 and mov -0x24(%rbp), %r9d. */
UNWIND_INLINE bool v8_returns_to_interpreter(const struct v8_code_bytes *code)
{
	return code->before[1] >> 48 == 0xd1ff && code->after == 0xdc4d8b44e0658b4c;
}

/* Sparkplug's code starts with mov $bytecode, %r12 and a call of what builds its frame. */
UNWIND_INLINE bool v8_returns_to_prologue(const struct v8_code_bytes *code, __u64 pc)
{
	return pc % V8_CODE_ALIGNMENT == 20 && (__u16)(code->before[0] >> 8) == 0xbc49;
}

/* The calls that V8 generates: direct, through a register, and through its table of builtins. */
UNWIND_INLINE bool v8_follows_call(const struct v8_code_bytes *code)
{
	__u64 last = code->before[1];

	return v8_starts_with(last >> 24, 0xe8, 0xff) ||
	       v8_starts_with(last >> 48, 0xd0ff, 0xf8ff) ||
	       v8_starts_with(last >> 40, 0x50ff, 0xf8ff) ||
	       v8_starts_with(last >> 16, 0x90ff, 0xf8ff);
}

/* A call may be made to return to a deoptimisation exit. The first of those follows a nop. */
UNWIND_INLINE bool v8_can_be_returned_to(const struct v8_code_bytes *code)
{
	return v8_follows_call(code) || code->before[1] >> 56 == 0x90;
}

/* Where the return address is, in code that has no frame and has pushed nothing. */
UNWIND_INLINE __u64 v8_frameless_return_slot(const struct unwind_state *state)
{
	return state->registers[REGISTER_SP];
}

/* Before it pushes FP, a function may check that it is still wanted. That takes 15 bytes. */
UNWIND_INLINE bool v8_is_before_prologue(const struct unwind_state *state,
					 const struct v8_code_bytes *code)
{
	__u64 into = state->registers[REGISTER_PC] - state->registers[V8_REGISTER_CODE_START];

	if (!state->all_registers || into > 15 ||
	    state->registers[V8_REGISTER_CODE_START] % V8_CODE_ALIGNMENT)
		return false;
	return !into ||
	       (__u8)((into > 8 ? code->before[0] : code->before[1]) >> -into % 8 * 8) != 0x55;
}

/*
 * An epilogue pops FP, and then returns at once, unless it was given more arguments than it takes.
 * Then it drops those from under its return address. TurboFan and Maglev use other registers.
 */
UNWIND_INLINE bool v8_has_just_popped_fp(__u64 next)
{
	return v8_starts_with(next, 0xc2, 0xff) ||                             /* ret $n */
	       v8_starts_with(next, 0xc2037f00f98348, 0xffffff00ffffff) ||     /* cmp $n, %rcx */
	       v8_starts_with(next, 0xc2037f, 0xffffff) ||                     /* jg */
	       v8_starts_with(next, 0x248d485a41, 0xffffffffff) ||             /* pop %r10 */
	       v8_starts_with(next, 0x00038f0f00f88349, 0xffffffff00ffffff) || /* cmp $n, %r8 */
	       v8_starts_with(next, 0xc2000000038f0f, 0xffffffffffffff) ||     /* jg */
	       v8_starts_with(next, 0x248d4a5941, 0xffffffffff);               /* pop %r9 */
}

/* The register that the next instructions push as the return address, or 0. */
UNWIND_INLINE __u8 v8_returning_register(__u64 next)
{
	/* lea (%rsp,%reg,8), %rsp */
	if (v8_starts_with(next, 0x248d48, 0xfffffd))
		next >>= 32;
	/* push %r8 to %r15, and ret. */
	return v8_starts_with(next, 0xc35041, 0xfff8ff) ? REGISTER_R8 + (next >> 8 & 7) : 0;
}

/*
 * Says whether the interrupted instruction is in a prologue or an epilogue, and fills in @out if it
 * is. @is_function says that the code is in the heap, where each function has a frame.
 */
UNWIND_INLINE enum v8_edge_kind v8_find_edge(const struct unwind_state *state,
					     const struct v8_code_bytes *code, __u64 fp,
					     bool is_function, struct v8_edge *out)
{
	__u64 next = code->after, sp = state->registers[REGISTER_SP];
	__u8 returning = v8_returning_register(next);

	out->rule = rule_at_depth(0);
	out->old_fp = 0;
	/* mov %rsp, %rbp */
	if (v8_starts_with(next, 0xe58948, 0xffffff)) {
		out->rule = rule_at_depth(ARCH_WORD);
		return V8_ENTERING;
	}
	/* push %rbp, and then the same. */
	if (v8_starts_with(next, 0xe5894855, 0xffffffff) ||
	    (is_function && v8_is_before_prologue(state, code)))
		return V8_ENTERING;
	if (v8_has_just_popped_fp(next)) {
		out->old_fp = sp - ARCH_WORD;
		return V8_LEAVING;
	}
	if (returning) {
		out->rule = rule_at_depth(-ARCH_WORD);
		out->rule.return_register = returning;
		return V8_LEAVING;
	}
	/* ret */
	if (v8_starts_with(next, 0xc3, 0xff))
		return V8_LEAVING;
	if (fp - sp >= -V8_FRAME_FUNCTION)
		return V8_IN_BODY;
	out->rule = rule_of_kind(UNWIND_NO_INFO);
	/* pop %rbp */
	if (!v8_starts_with(next, 0x5d, 0xff))
		return V8_ENTERING;
	out->old_fp = fp;
	return V8_LEAVING;
}
