/* Where a walk up a user stack stands. */
#pragma once

#include <linux/types.h>

#include "arch.h"

#define UNWIND_INLINE static inline __attribute__((always_inline))

/* How a walk ended. */
enum unwind_outcome {
	UNWIND_CONTINUES,
	UNWIND_WHOLE,
	UNWIND_NO_TABLE,
	UNWIND_UNSUPPORTED_RULE,
	UNWIND_BAD_FRAME_POINTER,
	UNWIND_UNREADABLE_STACK,
	UNWIND_OUTSIDE_CODE,
	UNWIND_TOO_DEEP,
	UNWIND_NOT_64_BIT,
	UNWIND_OUTCOMES,
};

/* Most frames save FP and BX and few use them, so they are read only when a rule needs them. */
enum unwind_place {
	UNWIND_IN_HAND,
	UNWIND_ON_STACK,
	UNWIND_LOST,
};

struct unwind_state {
	__u64 registers[REGISTERS]; /* For FP and BX when on the stack: their address. */
	__u64 entry_sp;             /* The stack pointer with which the process began. */
	__u8 fp_place;
	__u8 bx_place;
	__u8 interrupted;   /* PC is the next instruction, and not a return address. */
	__u8 all_registers; /* True in the innermost frame alone. */
	__u8 scratch_lost;  /* The walk has passed a signal, or code with no rules. */
	__u8 reserved[3];
};

/* A call can be a function's last instruction, so a caller is looked up inside the call. */
UNWIND_INLINE __u64 unwind_address(const struct unwind_state *state)
{
	return state->registers[REGISTER_PC] - !state->interrupted;
}
