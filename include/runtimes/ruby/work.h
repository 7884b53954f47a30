/* The working memory of a walk up CRuby's frames. */
#pragma once

#include "core/walk.h"
#include "runtimes/ruby/layout.h"

/* The smallest slot of Ruby's heap. */
#define RUBY_OBJECT_WORDS 5
#define RUBY_CONTEXT_WORDS 8
#define RUBY_DEFINITION_WORDS 6
#define RUBY_VALUE_BYTES 768
#define RUBY_BODY_WORDS 22

/* The three words up to an environment pointer. */
struct ruby_environment {
	__u64 method;
	__u64 outer; /* With tags in its lowest bits. A local environment has none. */
	__u64 flags;
};

/* The method that a frame runs, or that its block is written in. */
struct ruby_method {
	__u64 entry;
	__u64 serial; /* No other definition in the process ever has it. 0 if there is no method. */
	__u64 owner;
	__u64 code; /* Its instruction sequence, or its function in C. */
	__u64 name; /* An ID. */
};

struct ruby_work {
	/* Noted during the native walk. */
	__u64 innermost_sp;
	bool saw_evaluator;
	bool runs_generated_code; /* Further in than any evaluator. */

	bool has_begun;
	bool is_past_first_frame;
	__u32 code_words;
	/* The thread's execution context. Its values grow up from the start, its frames down. */
	__u64 variable; /* Where ruby_current_ec is. */
	__u64 vm_thread, stack_start, stack_end, tag;
	__u64 frame, iseq, pc;
	struct ruby_environment environment;
	struct ruby_method method;
	/* Of the frame last identified. The identity is its code id, with its line in the lowest
	 * bits. */
	__u64 key, identity;
	__u64 values_start, values_end; /* Of those that are copied. */
	__u64 object[RUBY_CONTEXT_WORDS];
	__u64 body[RUBY_BODY_WORDS];
};

/* These do not fit into the work. They take the place of the code record, of which only texts are
 * sent. */
struct ruby_buffers {
	__u64 texts[RUBY_CODE_WORDS + 2 + RUBY_TEXT_BYTES / ARCH_WORD];
	__u64 values[RUBY_VALUE_BYTES / ARCH_WORD];
};

UNWIND_INLINE struct ruby_buffers *ruby_buffers(struct walk *walk)
{
	return WALK_CODE(walk, struct ruby_buffers);
}

UNWIND_INLINE const struct ruby_file *ruby_file(const struct walk *walk)
{
	return WALK_LAYOUT(walk, SLOT_SIDE_STACK, struct ruby_file);
}

UNWIND_INLINE const struct ruby_layout *ruby_layout(const struct walk *walk)
{
	return &ruby_file(walk)->layout;
}

UNWIND_INLINE struct ruby_work *ruby_work(struct walk *walk)
{
	return WALK_WORK(walk, SLOT_SIDE_STACK, struct ruby_work);
}

UNWIND_INLINE __u64 ruby_bias(const struct walk *walk)
{
	return walk->runtimes[SLOT_SIDE_STACK].instance.bias;
}

/* Whether @address is in a part of the interpreter's file that is never written. */
UNWIND_INLINE bool ruby_holds_constant(const struct walk *walk, __u64 address)
{
	const struct ruby_file *file = ruby_file(walk);

	return address - ruby_bias(walk) - file->constant_start < file->constant_size;
}

/* The word at the byte @offset of the array @words, or 0. */
#define RUBY_FIELD(words, offset)                                         \
	({                                                                \
		__u64 index_ = opaque((offset) / ARCH_WORD);              \
		index_ < sizeof(words) / ARCH_WORD ? (words)[index_] : 0; \
	})

/* The word numbered @index from @address, or 0. */
UNWIND_INLINE __u64 ruby_word(struct walk *walk, __u64 address, __u64 index)
{
	return walk_read_word(walk, address + index * ARCH_WORD);
}
