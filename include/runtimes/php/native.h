/*
 * The native frames of a PHP process that no unwind table covers: the base of a fiber, and the code
 * that opcache and PCRE generate. Opcache's is in shared memory, and PCRE's is not.
 */
#pragma once

#include "php_frames.h"
#include "runtimes/common/side_stack.h"

/* Compiled PHP is jumped to, and so stands where execute_ex would. */
WALK_FUNCTION int php_leave_compiled_code(struct walk *walk)
{
	struct unwind_rule rule;

	if (!walk)
		return UNWIND_NO_TABLE;
	php_work(walk)->saw_compiled_code = true;

	int outcome =
		php_find_compiled_rule(walk, &rule) ? walk_by_rule(walk, &rule) : UNWIND_NO_TABLE;

	side_stack_note_span(walk);
	return outcome;
}

WALK_FUNCTION int php_leave_pattern(struct walk *walk)
{
	struct unwind_rule rule;

	return walk && php_find_pattern_rule(walk, &rule) ? walk_by_rule(walk, &rule)
							  : UNWIND_NO_TABLE;
}

WALK_FUNCTION int php_unwind(struct walk *walk)
{
	if (!walk)
		return WALK_DECLINES;

	const struct php_file *file = php_file(walk);
	__u64 pc = walk->unwind.registers[REGISTER_PC];

	if (walk->frame.file == FILE_JIT) {
		if (!walk_add_frame(walk, walk->frame))
			return UNWIND_TOO_DEEP;
		return walk->frame_is_shared ? php_leave_compiled_code(walk)
					     : php_leave_pattern(walk);
	}
	/* Here and in the function that swaps stacks, PHP's frames may be the other fiber's. */
	if (walk->sample.user_count <= 1 && php_range_holds(walk, file->fiber_switch, pc))
		php_work(walk)->is_switching_fibers = true;
	return !walk->unwind.interrupted && php_range_holds(walk, file->fiber_entry, pc)
		       ? UNWIND_WHOLE
		       : WALK_DECLINES;
}
