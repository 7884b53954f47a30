/*
 * Walks the running thread's PHP frames, which are chained from executor_globals. One call of
 * execute_ex runs a frame that is marked as a top one, and all that this calls without going
 * through C. Nothing leads from a frame to the native stack, so the two are paired off in order.
 */
#pragma once

#include "runtimes/common/side_stack.h"
#include "runtimes/php/code.h"
#include "runtimes/php/native.h"

/* Less than the size of a thread's stack, so that the next thread's is further away. */
#define PHP_FURTHEST_BAILOUT (1 << 20)

/*
 * Most builds have one set of globals, whatever other threads their extensions start. A walk that
 * was cut short before any frame of PHP's file may be of such a thread.
 */
UNWIND_INLINE bool php_runs_on_this_stack(struct walk *walk, __u64 globals)
{
	if (walk->side.span_count)
		return true;

	__u64 bailout = walk_read_word(walk, globals + php_file(walk)->layout.globals_bailout);

	return bailout - walk->unwind.registers[REGISTER_SP] < PHP_FURTHEST_BAILOUT;
}

WALK_FUNCTION int php_begin(struct walk *walk)
{
	if (!walk)
		return WALK_DECLINES;

	struct php_work *work = php_work(walk);
	__u64 globals = php_globals(walk);

	work->has_begun = true;
	if (!work->is_relinking && php_runs_on_this_stack(walk, globals))
		work->next_frame = php_current_frame(walk, globals);
	return work->next_frame ? UNWIND_CONTINUES : WALK_DECLINES;
}

UNWIND_INLINE bool php_is_own_opline(struct walk *walk, __u64 opline)
{
	const struct php_layout *layout = &php_file(walk)->layout;
	const struct php_work *work = php_work(walk);
	__u64 into = opline - php_function_field(work, layout->function_opcodes);

	return into % PHP_OPLINE_BYTES == 0 &&
	       into / PHP_OPLINE_BYTES <
		       (__u32)php_function_field(work, layout->function_opcode_count);
}

/*
 * The VM keeps the running frame and its opline in registers, and saves the opline only before it
 * calls out to what may need it. Compiled code keeps neither place up to date.
 */
UNWIND_INLINE __u64 php_innermost_opline(struct walk *walk, __u64 frame)
{
	const struct php_work *work = php_work(walk);
	const __u64 *registers = walk->unwind.registers;

	if (work->saw_compiled_code)
		return 0;
	return registers[PHP_FRAME_REGISTER] == frame &&
			       php_is_own_opline(walk, registers[PHP_OPLINE_REGISTER])
		       ? registers[PHP_OPLINE_REGISTER]
		       : work->frame.opline;
}

UNWIND_INLINE int php_end_group(struct walk *walk)
{
	struct php_work *work = php_work(walk);

	work->group_has_script = work->group_is_complete = false;
	return side_stack_end_group(walk, ANCHOR_NEXT_EVALUATOR);
}

/* Adds a frame of the function last read. */
WALK_FUNCTION int php_add_frame(struct walk *walk, __u64 opline)
{
	if (!walk)
		return UNWIND_UNREADABLE_STACK;

	struct php_work *work = php_work(walk);
	__u32 line = 0;

	if (!side_stack_has_room(walk))
		return php_end_group(walk);
	if (work->code_id == CODE_UNREADABLE)
		php_identify_function(walk);
	if (work->function.type != PHP_INTERNAL_FUNCTION && php_is_own_opline(walk, opline))
		walk_read(walk, opline + PHP_OPLINE_LINE, &line, sizeof(line));
	side_stack_add(walk, (struct script_frame){ .code = work->code_id, .detail = line });
	return UNWIND_CONTINUES;
}

/* Adds the generator that yields from work->generator. PHP leaves those out of the chain. */
WALK_FUNCTION int php_next_delegator(struct walk *walk)
{
	if (!walk)
		return UNWIND_UNREADABLE_STACK;

	const struct php_layout *layout = &php_file(walk)->layout;
	struct php_work *work = php_work(walk);
	struct php_generator_node node;

	walk_read(walk, work->generator + layout->generator_node, &node, sizeof(node));

	__u64 next = node.child_count == 1 ? node.only_child : work->last_delegator;

	walk_read(walk, next + layout->generator_node, &node, sizeof(node));
	if (!node.parent || node.parent != work->generator)
		return UNWIND_UNREADABLE_STACK;
	work->generator = next;
	if (next == work->last_delegator)
		work->last_delegator = 0;
	php_read_frame(walk, walk_read_word(walk, next + layout->generator_frame));
	if (!php_read_function(walk, work->frame.function))
		return UNWIND_UNREADABLE_STACK;
	/* It is suspended, at the opline with which it will go on. */
	return php_add_frame(walk, work->frame.opline - PHP_OPLINE_BYTES);
}

/* Whether a call of execute_ex began with work->frame, which is a script's. */
UNWIND_INLINE bool php_frame_is_top(struct walk *walk)
{
	const struct php_work *work = php_work(walk);
	__u8 type = PHP_TYPE_NONE;

	/* A generator that passes on an iterator's values is on the chain without running. */
	if (work->generator)
		walk_read(walk, work->generator + php_file(walk)->layout.generator_values_type,
			  &type, sizeof(type));
	return work->frame.call_info & PHP_CALL_IS_TOP && type == PHP_TYPE_NONE;
}

/* A chain that ends before a top frame was caught while a frame was being linked in. */
UNWIND_INLINE int php_end_stack(struct walk *walk)
{
	return php_work(walk)->group_has_script ? UNWIND_UNREADABLE_STACK : UNWIND_WHOLE;
}

/* Deals with work->frame, which has a function and lies at @address. */
UNWIND_INLINE int php_take_frame(struct walk *walk, __u64 address)
{
	struct php_work *work = php_work(walk);
	bool is_innermost = !work->has_passed_innermost;

	work->has_passed_innermost = true;
	work->generator = 0;
	if (!php_read_function(walk, work->frame.function))
		return UNWIND_UNREADABLE_STACK;
	if (work->function.type == PHP_INTERNAL_FUNCTION) {
		if (work->function.name)
			return php_add_frame(walk, 0);
		/* A missing constructor's stand-in has a handler. The base of a fiber has none. */
		return php_function_field(work, php_file(walk)->layout.function_handler)
			       ? UNWIND_CONTINUES
			       : php_end_stack(walk);
	}
	if (work->frame.call_info & PHP_CALL_IS_GENERATOR)
		work->generator = work->frame.return_value;
	work->group_has_script = true;
	work->group_is_complete = php_frame_is_top(walk);
	/* It is about to become __call(), and bears the name of a method that does not exist. */
	if (work->function.flags & PHP_FUNCTION_IS_TRAMPOLINE)
		return UNWIND_CONTINUES;
	return php_add_frame(walk, is_innermost ? php_innermost_opline(walk, address)
						: work->frame.opline);
}

WALK_FUNCTION int php_next_frame(struct walk *walk)
{
	if (!walk)
		return UNWIND_UNREADABLE_STACK;

	struct php_work *work = php_work(walk);
	__u64 address = work->next_frame;
	bool is_read = address && php_read_frame(walk, address);

	work->next_frame = work->frame.previous;
	/* The generators that this leads to join the last one's group. */
	if (is_read && php_is_placeholder(&work->frame)) {
		work->last_delegator = work->frame.object;
		return UNWIND_CONTINUES;
	}
	if (work->group_is_complete && php_end_group(walk) != UNWIND_CONTINUES)
		return UNWIND_TOO_DEEP;
	if (!address)
		return php_end_stack(walk);
	if (!is_read || work->next_frame == address)
		return UNWIND_UNREADABLE_STACK;
	return work->frame.function ? php_take_frame(walk, address) : UNWIND_CONTINUES;
}

UNWIND_INLINE int php_step(struct walk *walk)
{
	const struct php_work *work = php_work(walk);

	if (!work->has_begun)
		return php_begin(walk);
	return work->last_delegator ? php_next_delegator(walk) : php_next_frame(walk);
}
