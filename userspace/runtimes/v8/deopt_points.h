/*
 * Optimised code ends with an exit for each point at which it can be deoptimised: each call of a
 * function, and each check of a type or an overflow. An exit has its point's source position.
 *
 * That serves where the table of positions does not. Before V8 14, Maglev keeps no such table. And
 * when code is given up, the calls that are under way are made to return to their exits.
 */
#pragma once

#include "runtimes/v8/positions.h"

/*
 * The position of the call that @compiled is in. If it is in none, then the inlined call that holds
 * the next such point, with no offset.
 */
struct v8_position v8_deopt_position(struct target *target, const struct v8_compiled *compiled);
