/* A sample's Python frames, and their places among its native ones. */
#pragma once

#include <stdbool.h>

#include "base/array.h"
#include "runtimes/cpython/layout.h"

/* Both lists are innermost first. Zeroed is a sample with no Python in it. */
struct python_stack {
	ARRAY(struct python_span) spans;
	ARRAY(struct python_frame) frames;
	enum unwind_outcome outcome;
};

/* Returns false if the @size bytes at @record are malformed. */
bool python_stack_read(struct python_stack *stack, const struct python_record *record, size_t size);
size_t python_stack_memory(const struct python_stack *stack);
void python_stack_release(struct python_stack *stack);

#define MAX_WOVEN_FRAMES (MAX_USER_FRAMES + MAX_PYTHON_FRAMES)

/* Innermost first. */
struct woven_stack {
	enum unwind_outcome outcome;
	size_t count;
	struct user_frame frames[MAX_WOVEN_FRAMES];
};

/* Sets each group of Python frames inside the native frame that runs it. */
void python_stack_weave(const struct python_stack *stack, const struct user_frame *native,
			size_t native_count, enum unwind_outcome native_outcome,
			struct woven_stack *out);
