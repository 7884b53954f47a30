/* Where a walk up a user stack stands. */
#pragma once

#include "arch_frame.h"

/* A call can be a function's last instruction, so a caller is looked up inside the call. */
UNWIND_INLINE __u64 unwind_address(const struct unwind_state *state)
{
	return state->registers[REGISTER_PC] - !state->interrupted;
}
