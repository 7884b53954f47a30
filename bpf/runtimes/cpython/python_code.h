/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Gives a Python code object its id, and tells the agent its name while the process is there. */
#pragma once

#include "runtimes/cpython/python_state.h"

/* Copies the string at @address. Returns whether it could. */
__noinline int python_read_text(const struct python_layout *layout, __u64 address,
				struct python_text *text, int keep_end)
{
	__u64 head[PYTHON_STRING_STATE / 8 + 1];

	if (!layout || !text || bpf_probe_read_user(head, sizeof(head), (void *)address))
		return false;

	__u64 state = head[PYTHON_STRING_STATE / 8];
	__u64 width = state >> PYTHON_STATE_WIDTH_SHIFT & PYTHON_STATE_WIDTH_MASK;
	__u64 size = head[PYTHON_STRING_LENGTH / 8] * width;

	if (!(state & PYTHON_STATE_COMPACT) || !width || width > sizeof(__u32))
		return false;
	address += state & PYTHON_STATE_ASCII ? layout->ascii_text : layout->compact_text;
	text->width = width;
	text->is_cut = size > PYTHON_TEXT_BYTES;
	if (text->is_cut && keep_end)
		address += size - PYTHON_TEXT_BYTES;
	text->size = text->is_cut ? PYTHON_TEXT_BYTES : size;
	size = opaque(text->size);
	/* The last word is hashed whole. */
	text->words[opaque(size / 8) % (PYTHON_TEXT_BYTES / 8)] = 0;
	return size <= PYTHON_TEXT_BYTES &&
	       !bpf_probe_read_user(text->words, size, (void *)address);
}

/* Adds @text to *hash. */
__noinline int python_hash_text(const struct python_text *text, __u64 *hash)
{
	if (!text || !hash)
		return 0;

	__u64 sum = mix(*hash, (__u64)text->size << 32 | text->width << 1 | text->is_cut);

	for (__u32 i = 0; i < PYTHON_TEXT_BYTES / 8 && i * 8 < text->size; i++)
		sum = mix(sum, text->words[i]);
	*hash = sum;
	return 0;
}

static __always_inline bool python_read_file(struct python_walk *walk, __u64 address)
{
	if (address == walk->last_file)
		return true;
	walk->last_file = 0;
	if (!python_read_text(&walk->layout, address, &walk->code.file, true))
		return false;
	walk->last_file = address;
	walk->file_hash = settings.file_seed;
	python_hash_text(&walk->code.file, &walk->file_hash);
	return true;
}

/* Returns whether a code object is at @address, and then sets walk->code.id and is_shim. */
__noinline int python_identify_code(struct python_walk *walk, __u64 address)
{
	if (!walk || !address)
		return false;
	if (address == walk->last_code)
		return true;
	if (bpf_probe_read_user(walk->object, PYTHON_CODE_BYTES, (void *)address) ||
	    python_field(walk, PYTHON_OBJECT_TYPE) != walk->thread.code_type)
		return false;

	struct python_code_record *code = &walk->code;
	__u64 name = python_field(walk, walk->layout.code_name);
	__u64 file = python_field(walk, walk->layout.code_file);

	walk->last_code = address;
	code->first_line = (__u32)python_field(walk, walk->layout.code_first_line);
	code->id = PYTHON_UNREADABLE_CODE;
	/* From 3.13 the interpreter puts a frame of its own under __init__, and hides it too. */
	walk->is_shim = name == file && !code->first_line;
	if (walk->is_shim || !python_read_file(walk, file) ||
	    !python_read_text(&walk->layout, name, &code->name, false))
		return true;
	code->id = mix(walk->file_hash, code->first_line);
	python_hash_text(&code->name, &code->id);
	if (was_seen(code->id))
		return true;
	code->head.kind = RECORD_PYTHON_CODE;
	if (ring_has_room_for_copies() &&
	    !bpf_ringbuf_output(&ring, code, sizeof(*code), BPF_RB_NO_WAKEUP))
		mark_seen(code->id);
	else
		code->id = PYTHON_UNREADABLE_CODE;
	return true;
}
