/* Gives a JavaScript function its id, and tells the agent its name before the collector moves it.
 */
#pragma once

#include "runtimes/common/code_ids.h"
#include "runtimes/v8/heap.h"

/* Sets work->code_id for the function just copied, and sends the copy if that is news. */
WALK_FUNCTION int v8_announce_function(struct walk *walk)
{
	if (!walk)
		return 0;

	const struct v8_function *function = WALK_CODE(walk, struct v8_function);
	const struct v8_identity *identity = &function->identity;
	struct v8_work *work = v8_work(walk);
	__u64 count = opaque(function->word_count);
	/* Each thread has a heap of its own, and numbers its scripts by itself. */
	__u64 id = mix(walk->seed, thread_note_key(walk, SLOT_NATIVE_STACK));

	if (count > (__u64)2 * V8_TEXT_WORDS)
		return 0;
	id = mix(mix(id, (__u64)identity->script_id << 32 | identity->literal_id), identity->start);
	for (__u32 i = 0; i < 2 * V8_TEXT_WORDS && i < function->word_count; i++)
		id = mix(id, function->words[i]);

	/* After a move the id is the same, but the helper needs the new addresses to find lines. */
	__u64 addresses = mix(function->shared, function->script) | 1;

	if (walk_recall(walk, id) != addresses) {
		if (!code_announce(walk, id, offsetof(struct v8_function, words) + count * 8))
			return 0;
		walk_remember(walk, id, addresses);
	}
	work->code_id = id;
	return 0;
}

/*
 * A key for the cache of ids. Code that is compiled and dropped again and again can take the very
 * addresses of the last round, but no script's id is used twice.
 */
UNWIND_INLINE __u64 v8_function_key(struct walk *walk)
{
	const struct v8_layout *layout = v8_layout(walk);
	struct v8_work *work = v8_work(walk);
	__u64 script = v8_shared_field(walk, layout->shared_script);
	struct cached_code *known = &work->scripts[opaque(mix(0, script)) % V8_KNOWN_SCRIPTS];

	if (known->key != script) {
		known->key = script;
		known->id = mix(script, v8_field(walk, script, V8_SCRIPT_ID));
	}
	return mix(mix(known->id + v8_literal_id(walk), work->shared),
		   v8_shared_field(walk, layout->shared_name));
}

/*
 * Sets work->code_id for what may be a JSFunction. Returns true if the function is not cached.
 */
WALK_FUNCTION int v8_recall_function(struct walk *walk, __u64 function)
{
	if (!walk)
		return false;

	struct v8_work *work = v8_work(walk);

	if (function && function == work->known_function)
		return false;
	work->known_function = function;
	work->code_id = V8_CODE_NONE;
	if (!v8_is_object(function))
		return false;

	__u64 shared = v8_field(walk, function, v8_layout(walk)->function_shared);

	if (!v8_read_shared(walk, shared)) {
		/* A function whose page is swapped out must not vanish from the stack. */
		if (v8_is_object(shared) || !v8_field(walk, function, 0))
			work->code_id = CODE_UNREADABLE;
		return false;
	}
	work->key = v8_function_key(walk);
	work->code_id = code_cache_find(walk, work->key);
	/* A large program has more functions than a CPU's cache has room, and a copy is slow. */
	if (work->code_id == CODE_UNREADABLE)
		work->code_id = code_cache_add(walk, work->key,
					       walk_recall(walk, work->key ^ walk->cache_salt));
	return work->code_id == CODE_UNREADABLE;
}

/* The code of a frame that holds @function. It may be CODE_UNREADABLE, or an enum v8_code. */
UNWIND_INLINE __u64 v8_identify(struct walk *walk, __u64 function)
{
	struct v8_work *work = v8_work(walk);

	if (v8_recall_function(walk, function)) {
		int result = v8_copy_function(walk);

		if (result == V8_FUNCTION_COPIED)
			v8_announce_function(walk);
		else
			work->code_id = result;
		if (code_cache_add(walk, work->key, work->code_id))
			walk_remember(walk, work->key ^ walk->cache_salt, work->code_id);
	}
	return work->code_id;
}
