/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Walks the user stack, choosing for each frame between its file's table and the frame pointer. */
#pragma once

#include "core/unwind_step.h"
#include "walk/pages.h"

struct unwind_source {
	struct stack_window *window;
	__u32 table;
};

UNWIND_INLINE __u32 unwind_table_word(struct unwind_source *source, __u32 position)
{
	__u32 word = source->table + position;
	struct arena_line *line = bpf_map_lookup_elem(&arena, &(__u32){ word / ARENA_LINE_WORDS });

	return line ? line->words[opaque(word) % ARENA_LINE_WORDS] : 0;
}

/* Moves the window to @address. It ends with the page, since the next may not be there. */
__noinline int walk_move_window(struct stack_window *window, __u64 address)
{
	__u64 size = (ARCH_PAGE_SIZE - address % ARCH_PAGE_SIZE + ARCH_WORD - 1) & -ARCH_WORD;

	if (!window)
		return false;
	size = opaque(size);
	if (size > sizeof(window->words))
		size = sizeof(window->words);
	window->start = address;
	window->size = bpf_probe_read_user(window->words, size, (void *)address) ? 0 : size;
	return window->size != 0;
}

/* A read costs far more than the bytes that it copies, so one serves several frames. */
UNWIND_INLINE bool unwind_read_stack(struct unwind_source *source, __u64 address, __u64 *out)
{
	struct stack_window *window = source->window;
	__u64 into = address - window->start;

	if (into >= window->size || into % ARCH_WORD) {
		if (!walk_move_window(window, address))
			return false;
		into = 0;
	}
	*out = window->words[opaque(into / ARCH_WORD) % WINDOW_WORDS];
	return true;
}

__noinline int walk_find_rule(const struct file_entry *entry, __u32 offset,
			      struct unwind_rule *rule)
{
	if (entry && rule)
		unwind_find_rule(&(struct unwind_source){ .table = entry->table }, entry->header,
				 offset, rule);
	return 0;
}

__noinline int walk_step(struct scratch *scratch, const struct unwind_rule *rule)
{
	if (!scratch || !rule)
		return UNWIND_UNSUPPORTED_RULE;
	return (int)unwind_step(&(struct unwind_source){ &scratch->window }, &scratch->unwind,
				rule);
}

static __always_inline bool walk_add_frame(struct scratch *scratch, __u64 file, __u64 location)
{
	__u64 at = opaque(scratch->word_count);

	if (scratch->sample.user_count >= MAX_USER_FRAMES || at > SAMPLE_WORDS - 2)
		return false;
	scratch->words[at] = file;
	scratch->words[at + 1] = location;
	scratch->word_count += 2;
	scratch->sample.user_count++;
	scratch->saw_jit |= file == FILE_JIT;
	return true;
}

/* With no tables, the only sign of a thread's entry is the ABI's: a saved frame pointer of 0. */
static __always_inline bool walk_ends_frame_chain(struct scratch *scratch)
{
	struct unwind_source source = { &scratch->window };
	const struct unwind_state *state = &scratch->unwind;
	__u64 fp;

	return !state->all_registers && !unwind_register(&source, state, REGISTER_FP, &fp) && !fp;
}

/* Adds the current frame and moves to its caller. */
__noinline int walk_frame(struct scratch *scratch)
{
	if (!scratch)
		return UNWIND_OUTSIDE_CODE;

	__u64 address = unwind_address(&scratch->unwind);
	struct range *range = range_find(scratch, address);
	__u64 location = range->mapping.first.location + (address - range->mapping.start);
	struct unwind_rule rule = { .kind = UNWIND_NO_INFO };

	if (!range->is_code)
		return UNWIND_OUTSIDE_CODE;
	if (!walk_add_frame(scratch, range->mapping.first.file, location))
		return UNWIND_TOO_DEEP;
	if (scratch->is_32_bit)
		return UNWIND_NOT_64_BIT;
	if (settings.frame_pointers_only) {
		if (walk_ends_frame_chain(scratch))
			return UNWIND_WHOLE;
	} else if (range->entry.state == FILE_HAS_TABLE) {
		walk_find_rule(&range->entry, file_offset(location, &range->entry), &rule);
	} else if (range->entry.state != FILE_FRAME_POINTERS) {
		return UNWIND_NO_TABLE;
	}

	int outcome = walk_step(scratch, &rule);

	if (settings.walk_python && range->entry.python.layout && outcome == UNWIND_CONTINUES)
		python_note_frame(scratch);
	return outcome;
}

static long walk_next(__u32 index, struct loop *loop)
{
	loop->scratch->sample.outcome = walk_frame(loop->scratch);
	return loop->scratch->sample.outcome != UNWIND_CONTINUES;
}

/* Returns false for a worker that the kernel runs inside a process: it has no user registers. */
__noinline int walk_begin(struct scratch *scratch)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct pt_regs user;

	if (!scratch || bpf_probe_read_kernel(&user, sizeof(user), (void *)bpf_task_pt_regs(task)))
		return false;

	struct unwind_state *state = &scratch->unwind;

	arch_read_registers(&user, state->registers);
	state->entry_sp = task->mm->start_stack;
	state->fp_place = state->bx_place = UNWIND_IN_HAND;
	state->all_registers = true;
	state->scratch_lost = false;
	/* A system call, like a call, can be the last instruction of its function. But exec
	 * returns to the first instruction of another program. */
	state->interrupted =
		!arch_is_in_system_call(&user) || state->registers[REGISTER_SP] == state->entry_sp;
	scratch->is_32_bit = arch_is_32_bit(&user);
	scratch->window.size = 0;
	scratch->python_spans = 0;
	ranges_begin(scratch, task->mm);
	return state->registers[REGISTER_PC] != 0;
}

static __always_inline void walk_keep_frames(struct scratch *scratch, __u16 count)
{
	scratch->sample.user_count = count;
	scratch->word_count = scratch->sample.kernel_count + 2 * count;
}

/* From exec's switch of memory to its jump to the entry, the registers are the old program's. */
static __always_inline bool walk_is_mid_exec(struct task_struct *task)
{
	return !task->mm->start_code && BPF_CORE_READ_BITFIELD_PROBED(task, in_execve);
}

static __always_inline void walk_user_stack(struct scratch *scratch, struct task_struct *task)
{
	struct sample_record *sample = &scratch->sample;

	sample->outcome = UNWIND_WHOLE;
	if (!task->mm || task->flags & PF_KTHREAD || walk_is_mid_exec(task) || !walk_begin(scratch))
		return;
	bpf_loop(MAX_USER_FRAMES + 1, walk_next, &(struct loop){ scratch }, 0);

	if (!sample->user_count) {
		if (BPF_CORE_READ_BITFIELD_PROBED(task, in_execve))
			sample->outcome = UNWIND_WHOLE;
		else
			walk_add_frame(scratch, FILE_UNKNOWN, unwind_address(&scratch->unwind));
	} else if (scratch->epoch != *(volatile __u64 *)&shared.epoch) {
		/* A table may have changed under us. The innermost frame owes nothing to one. */
		walk_keep_frames(scratch, 1);
		sample->outcome = UNWIND_NO_TABLE;
	} else if (sample->outcome == UNWIND_NO_TABLE &&
		   range_current(scratch)->entry.state == FILE_PENDING && defer_walk(scratch)) {
		sample->outcome = UNWIND_CONTINUES;
	}
}
