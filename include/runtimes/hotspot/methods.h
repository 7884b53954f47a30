/* Finds the check value of a Method that the interpreter is running. */
#pragma once

#include "runtimes/common/code_ids.h"
#include "runtimes/hotspot/work.h"

#define HOTSPOT_CONST_METHOD_WORDS 7

#define HOTSPOT_CONST_METHOD_FIELD(words, field) \
	hotspot_field_in(words, HOTSPOT_CONST_METHOD_WORDS, field)

/* 0 if @method does not lead to a class's name. */
WALK_FUNCTION int hotspot_read_method_check(struct walk *walk, __u64 method)
{
	if (!walk)
		return 0;

	const struct hotspot_method_fields *fields = &hotspot_layout(walk)->method;
	__u64 *words = walk->code.words;
	__u16 hash;

	walk_read(walk, walk_read_word(walk, method + fields->const_method.offset), words,
		  HOTSPOT_CONST_METHOD_WORDS * sizeof(*words));

	__u64 class = walk_read_word(walk, HOTSPOT_CONST_METHOD_FIELD(words, fields->pool) +
						   fields->pool_class.offset);
	__u64 name = walk_read_word(walk, class + fields->class_name.offset);

	if (!name)
		return 0;
	walk_read(walk, name + fields->symbol_hash.offset, &hash, sizeof(hash));
	return (int)hotspot_method_check((struct hotspot_method_identity){
		.class_name = name,
		.class_name_hash = hash,
		.name_index = HOTSPOT_CONST_METHOD_FIELD(words, fields->name_index),
		.signature_index = HOTSPOT_CONST_METHOD_FIELD(words, fields->signature_index),
		.code_size = HOTSPOT_CONST_METHOD_FIELD(words, fields->code_size),
	});
}

/*
 * A method that is running can be unloaded only by a collection that has yet to start, so its check
 * value holds until their count changes. Redefining a class gives it another @pool_cache.
 */
UNWIND_INLINE __u32 hotspot_find_method_check(struct walk *walk, __u64 method, __u64 pool_cache)
{
	struct hotspot_work *work = hotspot_work(walk);

	if (!work->epoch)
		work->epoch = (__u32)walk_read_word(walk, hotspot_layout(walk)->collections) + 1ull;

	__u64 key = mix(mix(work->epoch, method), pool_cache);

	return code_cache_find(walk, key)
		       ?: code_cache_add(walk, key, hotspot_read_method_check(walk, method));
}
