#include "unwind/walk.h"

#include "base/cursor.h"
#include "core/unwind_step.h"

struct unwind_source {
	struct cursor table;
	struct cursor stack;
	uint64_t stack_address;
};

UNWIND_INLINE __u32 unwind_table_word(struct unwind_source *source, __u32 position)
{
	struct cursor in = source->table;
	uint32_t word;

	return cursor_skip(&in, position * sizeof(word)) && cursor_u32(&in, &word) ? word : 0;
}

UNWIND_INLINE bool unwind_read_stack(struct unwind_source *source, __u64 address, __u64 *out)
{
	struct cursor in = source->stack;

	return cursor_skip(&in, address - source->stack_address) &&
	       cursor_read(&in, out, sizeof(*out));
}

void unwind_table_find_rule(const void *table, size_t size, uint32_t file_offset,
			    struct unwind_rule *rule)
{
	struct unwind_source source = { .table = cursor_over(table, size) };
	struct unwind_header header = { .first_page = unwind_table_word(&source, 0),
					.page_count = unwind_table_word(&source, 1) };

	unwind_find_rule(&source, header, file_offset, rule);
}

enum unwind_outcome unwind_step_in_copy(struct unwind_state *state, const struct unwind_rule *rule,
					uint64_t stack_address, const void *stack_bytes,
					size_t stack_size)
{
	struct unwind_source source = { .stack = cursor_over(stack_bytes, stack_size),
					.stack_address = stack_address };

	return unwind_step(&source, state, rule);
}
