#include "runtimes/cpython/python_stack.h"

#include <string.h>

#include "base/cursor.h"

bool python_stack_read(struct python_stack *stack, const struct python_record *record, size_t size)
{
	struct cursor in = cursor_over(record, size), spans, frames;

	if (!cursor_skip(&in, offsetof(struct python_record, items)) ||
	    record->outcome == UNWIND_CONTINUES || record->outcome >= UNWIND_OUTCOMES ||
	    record->frame_count > MAX_PYTHON_FRAMES ||
	    !cursor_slice(&in, record->span_count * sizeof(struct python_span), &spans) ||
	    !cursor_slice(&in, record->frame_count * sizeof(struct python_frame), &frames))
		return false;
	python_stack_release(stack);
	*stack = (struct python_stack){
		{ memory_copy(spans.at, spans.left), record->span_count, record->span_count },
		{ memory_copy(frames.at, frames.left), record->frame_count, record->frame_count },
		record->outcome,
	};
	return true;
}

size_t python_stack_memory(const struct python_stack *stack)
{
	return (stack->spans.capacity + stack->frames.capacity) * sizeof(union python_item);
}

void python_stack_release(struct python_stack *stack)
{
	array_release(&stack->spans);
	array_release(&stack->frames);
	*stack = (struct python_stack){ 0 };
}

struct weave {
	const struct python_stack *stack;
	const struct user_frame *native;
	size_t native_count;
	size_t natives_taken, pythons_taken, span;
	struct woven_stack *out;
};

/* The native frame whose part of the stack holds @anchor, or native_count if none does. */
static size_t find_owner(struct weave *weave, uint64_t anchor)
{
	for (; weave->span < weave->stack->spans.count; weave->span++) {
		const struct python_span *span = &weave->stack->spans.items[weave->span];

		if (anchor < span->end && span->frame < weave->native_count)
			return span->frame;
	}
	return weave->native_count;
}

static void take_native(struct weave *weave, size_t end)
{
	for (; weave->natives_taken < end; weave->natives_taken++)
		weave->out->frames[weave->out->count++] = weave->native[weave->natives_taken];
}

static void take_python(struct weave *weave, size_t end)
{
	for (; weave->pythons_taken < end; weave->pythons_taken++)
		weave->out->frames[weave->out->count++] = (struct user_frame){
			FILE_PYTHON, weave->stack->frames.items[weave->pythons_taken].code
		};
}

void python_stack_weave(const struct python_stack *stack, const struct user_frame *native,
			size_t native_count, enum unwind_outcome native_outcome,
			struct woven_stack *out)
{
	struct weave weave = { stack, native, native_count, .out = out };

	out->count = 0;
	out->outcome = native_outcome == UNWIND_WHOLE ? stack->outcome : native_outcome;
	for (size_t i = 0; i < stack->frames.count; i++) {
		if (!stack->frames.items[i].anchor)
			continue;

		size_t owner = find_owner(&weave, stack->frames.items[i].anchor);

		/* Beyond a truncated stack's end it has a place. Beyond a whole one's it has none.
		 */
		if (owner == native_count && native_outcome == UNWIND_WHOLE) {
			out->outcome = UNWIND_UNREADABLE_STACK;
			break;
		}
		take_native(&weave, owner);
		take_python(&weave, i + 1);
	}
	/* The native frames further out would seem to call a Python function that they did not. */
	if (stack->outcome == UNWIND_TOO_DEEP && weave.pythons_taken)
		out->outcome = UNWIND_TOO_DEEP;
	else
		take_native(&weave, native_count);
}
