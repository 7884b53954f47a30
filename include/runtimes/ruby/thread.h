/*
 * Finds the running thread's execution context, which each fiber has one of. The thread-local
 * ruby_current_ec has it, whether or not the thread holds the global lock, and also where several
 * Ruby threads share a native one. From 3.3 a stripped file does not say where in its thread-local
 * storage that is, so each word there is tried.
 */
#pragma once

#include "ruby_arch.h"
#include "runtimes/common/code_ids.h"

#define RUBY_MOST_STACK_WORDS (1ull << 32)

/* Returns whether the word at @variable points to a thread's current context, and then notes it. */
WALK_FUNCTION int ruby_enter_context(struct walk *walk, __u64 variable)
{
	if (!walk)
		return false;

	const struct ruby_layout *layout = ruby_layout(walk);
	struct ruby_work *work = ruby_work(walk);
	__u64 context = walk_read_word(walk, variable);

	if (!context || !walk_read(walk, context, work->object, sizeof(work->object)))
		return false;

	__u64 start = work->object[RUBY_CONTEXT_STACK], frame = work->object[RUBY_CONTEXT_FRAME];
	__u64 words = work->object[RUBY_CONTEXT_STACK_SIZE];
	__u64 thread = RUBY_FIELD(work->object, layout->context_thread);

	if (words > RUBY_MOST_STACK_WORDS || frame - start >= words * ARCH_WORD ||
	    walk_read_word(walk, thread + layout->thread_context) != context)
		return false;
	work->vm_thread = thread;
	work->stack_start = start;
	work->stack_end = start + words * ARCH_WORD;
	work->frame = frame;
	work->tag = work->object[RUBY_CONTEXT_TAG];
	return true;
}

WALK_FUNCTION int ruby_search_storage(struct walk *walk, __u64 storage)
{
	if (!walk || !storage)
		return false;

	const struct ruby_file *file = ruby_file(walk);

	for (__u64 i = 0; i < RUBY_MOST_STORAGE_WORDS && i < file->storage_words; i++) {
		__u64 variable = storage + file->storage_start + i * ARCH_WORD;

		if (ruby_enter_context(walk, variable)) {
			ruby_work(walk)->variable = variable;
			return true;
		}
	}
	return false;
}

UNWIND_INLINE bool ruby_find_context(struct walk *walk)
{
	struct ruby_work *work = ruby_work(walk);
	__u64 key = thread_note_key(walk, SLOT_SIDE_STACK) ^ walk->thread_pointer;
	__u64 slot = ruby_file(walk)->module_slot;

	if (work->vm_thread)
		return true;
	work->variable = walk_recall(walk, key);
	if (work->variable)
		return ruby_enter_context(walk, work->variable);

	/* An executable is always the first module. */
	__u64 module = slot ? walk_read_word(walk, ruby_bias(walk) + slot) : 1;
	__u64 vector = walk_read_word(walk, walk->thread_pointer + RUBY_MODULE_VECTOR);

	/* An entry of the vector has two words in glibc, and one in musl. */
	if (!ruby_search_storage(walk, ruby_word(walk, vector, 2 * module)) &&
	    !ruby_search_storage(walk, ruby_word(walk, vector, module)))
		return false;
	walk_remember(walk, key, work->variable);
	return true;
}
