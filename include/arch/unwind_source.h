/*
 * The only way from a step to memory. Whoever compiles a step defines the structure and the two
 * functions. Neither a table nor a stack is trusted.
 */
#pragma once

#include "arch/unwind_terms.h"

struct unwind_source;

/* The word at @position of the current file's table, or 0 past its end. */
UNWIND_INLINE __u32 unwind_table_word(struct unwind_source *source, __u32 position);
UNWIND_INLINE bool unwind_read_stack(struct unwind_source *source, __u64 address, __u64 *out);
