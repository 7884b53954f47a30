/*
 * Before V8 14, Maglev keeps no table of source positions. But it notes one for each point at which
 * its code can be deoptimised: each call of a function, and each check of a type or an overflow.
 */
#pragma once

#include "runtimes/v8/positions.h"

/*
 * The position of the call that @compiled is in. If it is in none, then the inlined call that holds
 * the next such point, with no offset.
 */
struct v8_position v8_deopt_position(struct target *target, const struct v8_compiled *compiled);
