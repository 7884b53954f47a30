/*
 * Gives a PHP function its id, and tells the agent its name while that is there. A request frees
 * all that it compiled, and the next one compiles other functions to the very same addresses. So
 * nothing but the text of its names identifies a function from one sample to the next.
 */
#pragma once

#include "runtimes/common/code_ids.h"
#include "runtimes/php/work.h"

/* Most strings are no longer than this, and then one read gets them with their header. */
#define PHP_SHORT_TEXT_BYTES 72
#define PHP_TEXT_HEADER_BYTES offsetof(struct php_text, words)

/* Copies the string at @address, or none if that is 0. Returns its size in @text, or -1. */
WALK_FUNCTION int php_read_text(struct walk *walk, __u64 address, struct php_text *text,
				int keep_end)
{
	if (!walk || !text)
		return -1;
	text->length = 0;
	if (!address)
		return 0;
	if (walk_read(walk, address, text, PHP_TEXT_HEADER_BYTES + PHP_SHORT_TEXT_BYTES)) {
		if (text->length <= PHP_SHORT_TEXT_BYTES)
			return (int)text->length;
	} else if (!walk_read(walk, address, text, PHP_TEXT_HEADER_BYTES)) {
		return -1;
	}

	__u64 size = opaque(text->length);

	if (size > PHP_TEXT_BYTES) {
		address += keep_end ? size - PHP_TEXT_BYTES : 0;
		size = PHP_TEXT_BYTES;
	}
	return walk_read(walk, address + PHP_TEXT_HEADER_BYTES, text->words, size) ? (int)size : -1;
}

/* Sets work->hash from the string at @address. Returns whether it could. */
WALK_FUNCTION int php_hash_text(struct walk *walk, __u64 address, int keep_end)
{
	if (!walk)
		return false;

	struct php_text *text = &WALK_CODE(walk, struct php_code)->name;
	int size = php_read_text(walk, address, text, keep_end);

	if (size < 0)
		return false;

	__u64 hash = mix(walk->seed, text->length), whole_words = (__u32)size / 8;
	__u64 rest = text->words[opaque(whole_words) % (PHP_TEXT_BYTES / 8)];

	hash = mix(hash, rest & ((1ull << (__u32)size % 8 * 8) - 1));
	for (__u32 i = 0; i < PHP_TEXT_BYTES / 8 && i < whole_words; i++)
		hash = mix(hash, text->words[i]);
	php_work(walk)->hash = hash;
	return true;
}

UNWIND_INLINE __u64 php_class_name(struct walk *walk, __u64 class)
{
	/* An address that cannot be read, for a class that cannot. */
	return class ? walk_read_word(walk, class + PHP_CLASS_NAME) ?: 1 : 0;
}

/* Likewise for a class or a path, which the frames of one stack often share. */
UNWIND_INLINE bool php_hash_shared(struct walk *walk, __u64 address, bool is_class)
{
	struct php_work *work = php_work(walk);
	struct cached_code *known = &work->hashes[opaque(mix(0, address)) % PHP_KNOWN_HASHES];

	work->hash = address ? known->id : 0;
	if (!address || known->key == address)
		return true;
	if (!php_hash_text(walk, is_class ? php_class_name(walk, address) : address, !is_class))
		return false;
	*known = (struct cached_code){ .key = address, .id = work->hash };
	return true;
}

/* The top level of a file has no name, and takes the scope of whichever method includes it. */
UNWIND_INLINE __u64 php_function_class(const struct php_work *work)
{
	return work->function.name ? work->function.scope : 0;
}

UNWIND_INLINE __u64 php_function_file(struct walk *walk)
{
	const struct php_work *work = php_work(walk);

	return work->function.type == PHP_INTERNAL_FUNCTION
		       ? 0
		       : php_function_field(work, php_file(walk)->layout.function_file);
}

/* Sends the names of the function last read. Returns whether it could. */
WALK_FUNCTION int php_announce_function(struct walk *walk, __u64 id)
{
	if (!walk)
		return false;

	const struct php_work *work = php_work(walk);
	struct php_code *code = WALK_CODE(walk, struct php_code);
	__u64 class_name = php_class_name(walk, php_function_class(work));

	return php_read_text(walk, class_name, &code->class, false) >= 0 &&
	       php_read_text(walk, work->function.name, &code->name, false) >= 0 &&
	       php_read_text(walk, php_function_file(walk), &code->file, true) >= 0 &&
	       code_announce(walk, id, sizeof(*code)) != CODE_UNREADABLE;
}

/* Sets work->code_id for the function last read, if its names can be read and sent. */
UNWIND_INLINE void php_identify_function(struct walk *walk)
{
	struct php_work *work = php_work(walk);

	if (!php_hash_text(walk, work->function.name, false))
		return;

	__u64 id = work->hash;

	if (!php_hash_shared(walk, php_function_class(work), true))
		return;
	id = mix(mix(0, id), work->hash);
	if (!php_hash_shared(walk, php_function_file(walk), false))
		return;
	id = mix(id, work->hash);
	if (code_cache_find(walk, id) || code_is_announced(walk, id) ||
	    php_announce_function(walk, id))
		work->code_id = code_cache_add(walk, id, id);
}

/* Returns whether a function is at @address, and then has it in the work. */
WALK_FUNCTION int php_read_function(struct walk *walk, __u64 address)
{
	if (!walk || !address)
		return false;

	struct php_work *work = php_work(walk);

	if (address == work->function_address)
		return true;
	work->function_address = 0;
	work->code_id = CODE_UNREADABLE;
	/* An internal function is the smaller, and memory may end after it. */
	if (!walk_read(walk, address, work->function_words, PHP_FUNCTION_BYTES))
		walk_read(walk, address, work->function_words, PHP_INTERNAL_FUNCTION_BYTES);
	if (work->function.type != PHP_INTERNAL_FUNCTION &&
	    work->function.type != PHP_USER_FUNCTION && work->function.type != PHP_EVAL_CODE)
		return false;
	work->function_address = address;
	return true;
}
