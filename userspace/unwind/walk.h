/* The sampler's unwind step, run on a table and a copy of a stack in our own memory. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "core/unwind_state.h"
#include "core/unwind_table.h"

/* Any bytes are safe as @table. */
void unwind_table_find_rule(const void *table, size_t size, uint32_t file_offset,
			    struct unwind_rule *rule);
/* @stack_bytes were at @stack_address. Any other address is UNWIND_UNREADABLE_STACK. */
enum unwind_outcome unwind_step_in_copy(struct unwind_state *state, const struct unwind_rule *rule,
					uint64_t stack_address, const void *stack_bytes,
					size_t stack_size);
