/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The working memory of a Python walk, and what the native walk notes for it on the way. */
#pragma once

#include "core/state.h"

struct python_thread {
	__u64 state; /* Its PyThreadState. */
	__u64 runtime;
	__u64 code_type;
	__u64 layout;
};

/* Apart from struct scratch, since the kernel allows a value of 32 KiB for each CPU. */
struct python_walk {
	struct python_thread thread;
	struct python_layout layout;
	__u64 thread_id;
	__u64 interpreter;
	__u64 frame;
	__u64 cframe;
	__u64 group_end;
	__u64 last_code, last_file, file_hash;
	__u64 object[PYTHON_CODE_BYTES / 8];
	bool is_running;
	bool in_first_group;
	bool is_shim;
	bool is_full;
	struct python_code_record code;
	struct python_record record;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct python_walk);
} python_walks SEC(".maps");

static __always_inline struct python_walk *python_walk_get(void)
{
	return bpf_map_lookup_elem(&python_walks, &(__u32){ 0 });
}

/* A mapping that holds the evaluator says where the rest of the interpreter is. */
static __always_inline void python_note_range(struct scratch *scratch, const struct range *range)
{
	const struct python_image *image = &range->entry.python;
	__u64 into = image->evaluator - file_offset(range->mapping.first.location, &range->entry);

	if (settings.walk_python && image->layout &&
	    into < range->mapping.end - range->mapping.start) {
		scratch->python = *image;
		scratch->python_evaluator = range->mapping.start + into;
	}
}

/* Call it once the walk has stepped out of a frame of the interpreter's file. */
static __always_inline void python_note_frame(struct scratch *scratch)
{
	struct python_walk *walk = python_walk_get();
	__u64 at = opaque(scratch->python_spans);

	if (!walk || at >= MAX_USER_FRAMES)
		return;
	walk->record.items[at].span = (struct python_span){ scratch->unwind.registers[REGISTER_SP],
							    scratch->sample.user_count - 1 };
	scratch->python_spans++;
}

static __always_inline __u64 user_word(__u64 address)
{
	__u64 word;

	/* It leaves 0 if it fails. */
	bpf_probe_read_user(&word, sizeof(word), (void *)address);
	return word;
}

/* From the word at @offset of the object last read, which need not be aligned. */
static __always_inline __u64 python_field(const struct python_walk *walk, __u64 offset)
{
	__u64 index = opaque(offset / 8);

	return index < PYTHON_CODE_BYTES / 8 ? walk->object[index] >> offset % 8 * 8 : 0;
}
