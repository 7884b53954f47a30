/* Turns positions in a script's source into lines. V8 itself counts them only when asked. */
#pragma once

#include "runtimes/v8/objects.h"

/* The line of @position in the script of @function, or 0. Scripts once read are cached. */
uint32_t v8_line_of(struct target *target, const struct v8_function *function, int64_t position);
/* Empties the cache. */
void v8_lines_forget(void);
