/* Runs the sampler's own readers of functions and strings on a target. */
#include "runtimes/v8/objects.h"

#include <string.h>

#include "runtimes/v8/heap.h"

enum {
	LARGEST_ARRAY = 8 << 20
};

struct target_walk {
	struct walk walk;
	struct target *target;
};

UNWIND_INLINE bool walk_read(struct walk *walk, __u64 address, void *out, __u32 size)
{
	return target_read(((struct target_walk *)walk)->target, address, out, size);
}

/* Those readers call none of the rest. */
UNWIND_INLINE __attribute__((unused)) bool walk_send_code(struct walk *walk, __u32 size)
{
	return false;
}

UNWIND_INLINE __attribute__((unused)) __u64 walk_recall(struct walk *walk, __u64 key)
{
	return 0;
}

UNWIND_INLINE __attribute__((unused)) void walk_remember(struct walk *walk, __u64 key, __u64 value)
{
}

UNWIND_INLINE __u32 unwind_table_word(struct unwind_source *source, __u32 position)
{
	return 0;
}

static struct walk *walk_of(struct target *target)
{
	static struct target_walk only;

	only.target = target;
	memcpy(only.walk.runtimes[SLOT_NATIVE_STACK].layout.words, target->layout,
	       sizeof(struct v8_layout));
	return &only.walk;
}

bool v8_object_is(struct target *target, uint64_t object, uint16_t type)
{
	return v8_type(walk_of(target), object) == type;
}

uint64_t v8_object_field(struct target *target, uint64_t object, uint64_t offset)
{
	return v8_is_object(object) ? target_u64(target, object - V8_OBJECT_TAG + offset) : 0;
}

int64_t v8_object_smi(struct target *target, uint64_t object, uint64_t offset)
{
	return v8_smi(v8_object_field(target, object, offset));
}

uint64_t v8_array_element(struct target *target, uint64_t array, uint64_t index)
{
	if (index >= (uint32_t)v8_object_smi(target, array, V8_ARRAY_LENGTH))
		return 0;
	return v8_object_field(target, array, V8_ARRAY_DATA + index * 8) & ~(uint64_t)V8_WEAK_TAG;
}

bool v8_array_bytes(struct target *target, uint64_t array, uint64_t offset, struct buffer *out)
{
	uint64_t length = v8_object_field(target, array, V8_ARRAY_LENGTH), size = v8_smi(length);

	/* Where a table is missing, there is an object that has something else in this word. */
	if ((uint32_t)length || !size || size > LARGEST_ARRAY)
		return false;
	return target_read(target, array - V8_OBJECT_TAG + offset, buffer_extend(out, size), size);
}

bool v8_flat_string_read(struct target *target, uint64_t string, struct v8_flat_string *out)
{
	struct walk *walk = walk_of(target);
	struct v8_string_reader *reader = &v8_work(walk)->string;

	v8_string_begin(reader, string);
	for (int nodes = 0; nodes < V8_MOST_STRING_NODES && v8_string_step(walk); nodes++) {
		if (reader->length) {
			*out = (struct v8_flat_string){ .characters = reader->characters,
							.length = reader->length,
							.width = reader->width };
			return reader->length == v8_string_length(walk, string);
		}
	}
	return false;
}

bool v8_function_read(struct target *target, uint64_t shared, struct v8_function *out)
{
	struct walk *walk = walk_of(target);

	if (!v8_read_shared(walk, shared) || v8_copy_function(walk) != V8_FUNCTION_COPIED)
		return false;
	memcpy(out, walk->code.words, sizeof(*out));
	return true;
}
