/*
 * Copies a function's name and path out of V8's heap. The sampler does so for the functions that
 * have frames, and the helper for those that were inlined, so that both get the same names.
 */
#pragma once

#include "runtimes/v8/work.h"

#define V8_NO_TYPE 0xffff
/* A string's tree is followed through this many nodes. */
#define V8_MOST_STRING_NODES 48

UNWIND_INLINE bool v8_is_object(__u64 word)
{
	return word & V8_OBJECT_TAG;
}

UNWIND_INLINE __s64 v8_smi(__u64 word)
{
	return (__s64)word >> V8_SMI_SHIFT;
}

UNWIND_INLINE __u64 v8_field(struct walk *walk, __u64 object, __u64 offset)
{
	return walk_read_word(walk, object - V8_OBJECT_TAG + offset);
}

WALK_FUNCTION int v8_type(struct walk *walk, __u64 object)
{
	__u16 type;

	if (!walk || !v8_is_object(object))
		return V8_NO_TYPE;

	__u64 map = v8_field(walk, object, 0);

	/* While the collector moves an object, the old copy is whole but for this word. */
	if (!v8_is_object(map))
		map = walk_read_word(walk, map);
	if (!v8_is_object(map) ||
	    !walk_read(walk, map - V8_OBJECT_TAG + V8_MAP_TYPE, &type, sizeof(type)))
		return V8_NO_TYPE;
	return type;
}

UNWIND_INLINE __u32 v8_string_length(struct walk *walk, __u64 string)
{
	__u32 length;

	walk_read(walk, string - V8_OBJECT_TAG + V8_STRING_LENGTH, &length, sizeof(length));
	return length;
}

UNWIND_INLINE void v8_string_push(struct v8_string_reader *reader, __u64 string)
{
	__u64 depth = opaque(reader->depth);

	if (depth >= V8_PENDING_STRINGS) {
		depth = 0;
		reader->is_cut = true;
	}
	reader->pending[depth] = string;
	reader->depth = depth + 1;
}

UNWIND_INLINE void v8_string_begin(struct v8_string_reader *reader, __u64 string)
{
	reader->pending[0] = string;
	reader->depth = 1;
	reader->is_cut = reader->slice_start = reader->slice_length = 0;
}

/* Visits one node, of which some must be pending. Returns false if it is no string. */
UNWIND_INLINE bool v8_string_step(struct walk *walk)
{
	struct v8_string_reader *reader = &v8_work(walk)->string;
	__u64 top = opaque(--reader->depth);

	if (top >= V8_PENDING_STRINGS)
		return false;

	__u64 string = reader->pending[top];
	int type = v8_type(walk, string), form = type & V8_STRING_FORM_MASK;
	__u32 length = v8_string_length(walk, string);

	reader->length = 0;
	if (type >= V8_FIRST_NON_STRING_TYPE)
		return false;
	if (form == V8_STRING_SEQUENTIAL) {
		reader->characters = string - V8_OBJECT_TAG + V8_STRING_FIRST;
	} else if (form == V8_STRING_EXTERNAL && type & V8_STRING_UNCACHED) {
		reader->characters = walk_read_word(walk, v8_field(walk, string, V8_STRING_FIRST) +
								  V8_RESOURCE_DATA);
	} else if (form == V8_STRING_EXTERNAL) {
		reader->characters = v8_field(walk, string, V8_STRING_SECOND);
	} else {
		v8_string_push(reader, v8_field(walk, string, V8_STRING_FIRST));
		if (form == V8_STRING_CONS) {
			v8_string_push(reader, v8_field(walk, string, V8_STRING_SECOND));
		} else if (form == V8_STRING_SLICED) {
			reader->slice_start = v8_smi(v8_field(walk, string, V8_STRING_SECOND));
			reader->slice_length = length;
		}
		return true;
	}
	if ((__u64)reader->slice_start + reader->slice_length > length)
		return false;
	reader->width = type & V8_STRING_ONE_BYTE ? 1 : 2;
	reader->characters += (__u64)reader->slice_start * reader->width;
	reader->length = reader->slice_length ?: length;
	reader->slice_start = reader->slice_length = 0;
	return true;
}

enum v8_copy_result {
	V8_COPY_FAILED,
	V8_COPY_GOES_ON,
	V8_COPY_DONE,
};

/* Adds the next node's characters to the function, whose text may reach to the word @end. */
WALK_FUNCTION int v8_copy_piece(struct walk *walk, __u64 end, int is_path, int is_last)
{
	if (!walk || !v8_string_step(walk))
		return V8_COPY_FAILED;

	struct v8_function *function = WALK_CODE(walk, struct v8_function);
	const struct v8_string_reader *reader = &v8_work(walk)->string;
	__u64 at = opaque(function->word_count), room = (end - at - 1) * 8;
	__u64 whole = (__u64)reader->length * reader->width;
	__u64 size = opaque(whole < room ? whole : room);
	bool is_done = !reader->depth || is_last || room - size < 16;
	struct v8_piece piece = {
		.size = size,
		.width = reader->width,
		.is_cut = is_done && (reader->depth || reader->is_cut || size < whole),
		.is_path = is_path,
	};

	if (!size && !piece.is_cut)
		return is_done ? V8_COPY_DONE : V8_COPY_GOES_ON;
	if (at > (__u64)2 * V8_TEXT_WORDS || size > (__u64)V8_TEXT_WORDS * 8)
		return V8_COPY_FAILED;
	__builtin_memcpy(&function->words[at], &piece, sizeof(piece));
	/* The last word is hashed whole. */
	function->words[at + 1 + size / 8] = 0;
	if (size &&
	    !walk_read(walk, reader->characters + whole - size, &function->words[at + 1], size))
		return V8_COPY_FAILED;
	function->word_count = at + 1 + (size + 7) / 8;
	return is_done ? V8_COPY_DONE : V8_COPY_GOES_ON;
}

/* Adds @string, or its end if it is long. Returns whether it could. */
UNWIND_INLINE bool v8_copy_text(struct walk *walk, __u64 string, bool is_path)
{
	__u64 end = WALK_CODE(walk, struct v8_function)->word_count + V8_TEXT_WORDS;
	int result = V8_COPY_GOES_ON;

	v8_string_begin(&v8_work(walk)->string, string);
	for (int left = V8_MOST_STRING_NODES; left > 0 && result == V8_COPY_GOES_ON; left--)
		result = v8_copy_piece(walk, end, is_path, left == 1);
	return result == V8_COPY_DONE;
}

/* Whether @word is a string with something in it. */
UNWIND_INLINE bool v8_is_text(struct walk *walk, __u64 word)
{
	return v8_type(walk, word) < V8_FIRST_NON_STRING_TYPE && v8_string_length(walk, word);
}

/* Reads the SharedFunctionInfo @shared into the work, as far as the id of its literal. */
UNWIND_INLINE bool v8_read_shared(struct walk *walk, __u64 shared)
{
	struct v8_work *work = v8_work(walk);
	__u64 size = opaque(v8_layout(walk)->shared_flags + 8);

	work->shared = shared;
	return v8_is_object(shared) && size <= sizeof(work->shared_words) &&
	       walk_read(walk, shared - V8_OBJECT_TAG, work->shared_words, size);
}

UNWIND_INLINE __u64 v8_shared_field(struct walk *walk, __u64 offset)
{
	return v8_work(walk)->shared_words[opaque(offset / 8) % V8_SHARED_WORDS];
}

/* It shares a word with the flags. */
UNWIND_INLINE __u32 v8_literal_id(struct walk *walk)
{
	return v8_shared_field(walk, v8_layout(walk)->shared_flags) >> 32;
}

/*
 * Takes the function's start from the ScopeInfo @scope, and makes its name the reader's first
 * pending string. Returns false if it has no name. Each optional field moves those that follow.
 */
WALK_FUNCTION int v8_read_scope(struct walk *walk, __u64 scope)
{
	if (!walk)
		return false;

	const struct v8_layout *layout = v8_layout(walk);
	__u64 flags = v8_field(walk, scope, V8_SCOPE_FLAGS);
	__u64 locals = v8_smi(v8_field(walk, scope, V8_SCOPE_LOCAL_COUNT));
	__u64 words = locals + (locals < V8_SCOPE_HASHED_LOCALS ? locals : 1), name = 0;

	if (layout->scope_flags_are_smi)
		flags = v8_smi(flags);
	if (layout->counted_module_scope &&
	    (flags & V8_SCOPE_TYPE_MASK) == layout->counted_module_scope)
		words++;
	words += 2 * layout->scope_starts_with_position + flags / V8_SCOPE_HAS_CLASS_VARIABLE % 2;

	__u64 at = V8_SCOPE_REST + words * 8;

	if (flags & V8_SCOPE_HAS_NAME) {
		name = v8_field(walk, scope, at);
		at += 16;
	}
	if (flags & V8_SCOPE_HAS_INFERRED_NAME) {
		if (!v8_is_text(walk, name))
			name = v8_field(walk, scope, at);
		at += 8;
	}
	WALK_CODE(walk, struct v8_function)->identity.start = v8_smi(
		v8_field(walk, scope, layout->scope_starts_with_position ? V8_SCOPE_REST : at));
	v8_work(walk)->string.pending[0] = name;
	return v8_is_text(walk, name);
}

/* What v8_copy_function() returns beside an enum v8_code. */
#define V8_FUNCTION_UNREADABLE 0
#define V8_FUNCTION_COPIED (V8_CODE_NONE + 1)

/* Copies the function that v8_read_shared() last read into WALK_CODE(). */
WALK_FUNCTION int v8_copy_function(struct walk *walk)
{
	if (!walk)
		return V8_CODE_NONE;

	const struct v8_layout *layout = v8_layout(walk);
	struct v8_function *function = WALK_CODE(walk, struct v8_function);
	__u64 script = v8_shared_field(walk, layout->shared_script);
	__u64 scope = v8_shared_field(walk, layout->shared_name);

	function->shared = v8_work(walk)->shared;
	if (v8_type(walk, function->shared) != layout->shared_type)
		return V8_CODE_NONE;

	int scope_type = v8_type(walk, scope), script_type = v8_type(walk, script);

	if (script_type == V8_NO_TYPE || (scope_type == V8_NO_TYPE && v8_is_object(scope)))
		return V8_FUNCTION_UNREADABLE;
	/* A function of a script has a scope by the time that it runs. */
	if (scope_type != layout->scope_type)
		return V8_CODE_BUILTIN;
	if (script_type != layout->script_type) {
		/* Before V8 12, a debugger's or a coverage tool's record may stand in between. */
		script = v8_field(walk, script, V8_DEBUG_INFO_SCRIPT);
		if (v8_type(walk, script) != layout->script_type)
			return V8_CODE_BUILTIN;
	}
	function->script = script;
	function->identity.script_id = v8_smi(v8_field(walk, script, V8_SCRIPT_ID));
	function->identity.literal_id = v8_literal_id(walk);
	function->word_count = 0;
	if (v8_read_scope(walk, scope) &&
	    !v8_copy_text(walk, v8_work(walk)->string.pending[0], false))
		return V8_FUNCTION_UNREADABLE;

	__u64 path = v8_field(walk, script, V8_SCRIPT_NAME);

	if (!v8_is_text(walk, path)) {
		path = v8_field(walk, script, layout->script_source_url);
		if (!v8_is_text(walk, path))
			return V8_FUNCTION_COPIED;
	}
	return v8_copy_text(walk, path, true) ? V8_FUNCTION_COPIED : V8_FUNCTION_UNREADABLE;
}
