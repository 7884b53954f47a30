/*
 * Reads Ruby's strings, arrays, symbols and classes. Each object's type is checked, since a slot
 * that the collector has freed, or moved an object out of, gets a type of its own.
 */
#pragma once

#include "runtimes/ruby/work.h"

#define RUBY_MOST_TABLE_ENTRIES 8
#define RUBY_MOST_SHAPES 48

/* Reads the start of @value into work->object, and returns its flags. 0 if it is no object. */
UNWIND_INLINE __u64 ruby_read_object(struct walk *walk, __u64 value)
{
	__u64 *object = ruby_work(walk)->object;

	if (!value || value % ARCH_WORD)
		return 0;
	walk_read(walk, value, object, (__u64)RUBY_OBJECT_WORDS * ARCH_WORD);
	return object[0];
}

UNWIND_INLINE bool ruby_is_class(__u64 flags)
{
	return (flags & RUBY_TYPE_MASK) == RUBY_TYPE_CLASS ||
	       (flags & RUBY_TYPE_MASK) == RUBY_TYPE_MODULE;
}

/* Replaces *value, if it is an array, with its item at @index. */
WALK_FUNCTION int ruby_take_item(struct walk *walk, __u64 *value, __u64 index)
{
	if (!walk || !value)
		return false;

	const __u64 *object = ruby_work(walk)->object;
	__u64 flags = ruby_read_object(walk, *value);
	__u64 length = object[RUBY_ARRAY_LENGTH], items = object[RUBY_ARRAY_ITEMS];

	if (flags & RUBY_ARRAY_IS_EMBEDDED) {
		length = (flags & ruby_layout(walk)->array_length_mask) >> RUBY_ARRAY_LENGTH_SHIFT;
		items = *value + (__u64)RUBY_ARRAY_EMBEDDED * ARCH_WORD;
	}
	if ((flags & RUBY_TYPE_MASK) != RUBY_TYPE_ARRAY || index >= length)
		return false;
	*value = ruby_word(walk, items, index);
	return true;
}

/* Appends @string to the code record. Returns whether it could. */
WALK_FUNCTION int ruby_add_text(struct walk *walk, __u64 string, int role)
{
	if (!walk)
		return false;

	const struct ruby_layout *layout = ruby_layout(walk);
	struct ruby_work *work = ruby_work(walk);
	__u64 flags = ruby_read_object(walk, string);
	__u64 length = work->object[RUBY_STRING_LENGTH], text = work->object[RUBY_STRING_TEXT];

	if ((flags & RUBY_TYPE_MASK) != RUBY_TYPE_STRING)
		return false;
	if (!(flags & RUBY_STRING_IS_APART)) {
		text = string + layout->string_embedded_text;
		if (layout->string_length_mask)
			length = (flags & layout->string_length_mask) >> RUBY_STRING_LENGTH_SHIFT;
	}

	__u64 size = opaque(length < RUBY_TEXT_BYTES ? length : RUBY_TEXT_BYTES);
	__u64 at = opaque(work->code_words);

	if (at > RUBY_CODE_WORDS || size > RUBY_TEXT_BYTES)
		return false;

	__u64 *words = &ruby_buffers(walk)->texts[at];
	struct ruby_text_head head = {
		.size = size,
		.role = role,
		.encoding = flags >> RUBY_ENCODING_SHIFT & RUBY_ENCODING_MASK,
		.is_cut = size < length,
	};

	if (role == RUBY_TEXT_PATH)
		text += length - size;
	/* The last word is hashed whole. */
	words[1 + size / ARCH_WORD] = 0;
	if (!walk_read(walk, text, words + 1, size)) {
		if (!ruby_holds_constant(walk, text))
			return false;
		head.is_in_file = true;
		words[1] = text - ruby_bias(walk);
		words[2] = walk->runtimes[SLOT_SIDE_STACK].instance.file;
		size = (__u64)2 * ARCH_WORD;
	}
	__builtin_memcpy(words, &head, sizeof(head));
	work->code_words += 1 + (size + ARCH_WORD - 1) / ARCH_WORD;
	return true;
}

/* Appends the name of @id, from the table of symbols: rows of pairs of a name and its symbol. */
UNWIND_INLINE bool ruby_add_symbol(struct walk *walk, __u64 id)
{
	const struct ruby_file *file = ruby_file(walk);
	__u64 serial = id > file->layout.last_operator ? id >> RUBY_ID_SCOPE_SHIFT : id;
	__u64 value = ruby_word(walk, ruby_bias(walk) + file->symbols, RUBY_SYMBOLS_TABLE);

	return file->symbols && ruby_take_item(walk, &value, serial / RUBY_SYMBOLS_IN_A_ROW) &&
	       ruby_take_item(walk, &value, serial % RUBY_SYMBOLS_IN_A_ROW * 2) &&
	       ruby_add_text(walk, value, RUBY_TEXT_LABEL);
}

/*
 * Before 3.3 a class keeps its name, and a singleton class its object, in a variable whose name has
 * no @, so that no script can make one. It is the only such variable with a value of that type.
 */
WALK_FUNCTION int ruby_is_hidden_variable(struct walk *walk, __u64 name, __u64 value,
					  int is_attached)
{
	if (!walk || name & RUBY_ID_SCOPE_MASK)
		return false;

	__u64 flags = ruby_read_object(walk, value);

	return is_attached ? ruby_is_class(flags) : (flags & RUBY_TYPE_MASK) == RUBY_TYPE_STRING;
}

/* Each of these two replaces *value, a class, with its hidden variable, or returns false. */
WALK_FUNCTION int ruby_search_table(struct walk *walk, __u64 *value, int is_attached)
{
	if (!walk || !value)
		return false;

	const struct ruby_layout *layout = ruby_layout(walk);
	__u64 extension = walk_read_word(walk, *value + layout->class_extension);
	__u64 table = walk_read_word(walk, extension + layout->extension_table);
	__u64 count = table ? ruby_word(walk, table, RUBY_TABLE_END) : 0;
	__u64 entries = count ? ruby_word(walk, table, RUBY_TABLE_ENTRIES) : 0;
	struct {
		__u64 hash, name, value;
	} entry;

	for (__u64 i = 0; i < RUBY_MOST_TABLE_ENTRIES && i < count; i++) {
		/* A deleted entry's hash is all ones. */
		if (walk_read(walk, entries + i * sizeof(entry), &entry, sizeof(entry)) &&
		    ~entry.hash &&
		    ruby_is_hidden_variable(walk, entry.name, entry.value, is_attached)) {
			*value = entry.value;
			return true;
		}
	}
	return false;
}

WALK_FUNCTION int ruby_search_shapes(struct walk *walk, __u64 *value, int is_attached)
{
	if (!walk || !value)
		return false;

	const struct ruby_layout *layout = ruby_layout(walk);
	__u64 vm = walk_read_word(walk, ruby_work(walk)->vm_thread + layout->thread_vm);
	__u64 shapes = walk_read_word(walk, vm + layout->vm_shapes);
	__u64 values = walk_read_word(walk, *value + layout->class_values);
	struct ruby_shape shape = { .parent = walk_read_word(walk, *value) >> 32 };

	for (int i = 0; i < RUBY_MOST_SHAPES; i++) {
		walk_read(walk, shapes + shape.parent * sizeof(shape), &shape, sizeof(shape));
		if (!shape.variable_count)
			return false;
		*value = ruby_word(walk, values, shape.variable_count - 1);
		if (ruby_is_hidden_variable(walk, shape.name, *value, is_attached))
			return true;
	}
	return false;
}

/* The name of @class, or else the object that it is the singleton class of. 0 if it has none. */
UNWIND_INLINE __u64 ruby_class_field(struct walk *walk, __u64 class, bool is_attached)
{
	const struct ruby_layout *layout = ruby_layout(walk);

	if (layout->class_name)
		return walk_read_word(
			walk, class + (is_attached ? layout->class_attached : layout->class_name));
	if (layout->class_values)
		return ruby_search_shapes(walk, &class, is_attached) ? class : 0;
	return ruby_search_table(walk, &class, is_attached) ? class : 0;
}

/* Appends the name of the method's owner. Returns false, and appends nothing, if it has none. */
UNWIND_INLINE bool ruby_add_owner(struct walk *walk)
{
	__u64 class = ruby_work(walk)->method.owner, flags = ruby_read_object(walk, class);
	bool is_singleton = (flags & RUBY_TYPE_MASK) == RUBY_TYPE_CLASS &&
			    flags & ruby_layout(walk)->singleton_flag;

	if (is_singleton) {
		class = ruby_class_field(walk, class, true);
		flags = ruby_read_object(walk, class);
	}
	return ruby_is_class(flags) &&
	       ruby_add_text(walk, ruby_class_field(walk, class, false),
			     is_singleton ? RUBY_TEXT_SINGLETON : RUBY_TEXT_CLASS);
}
