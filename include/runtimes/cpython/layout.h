/* What the sampler needs to walk CPython's frames, and what it finds there. */
#pragma once

#include "core/records.h"

/* Offsets into one minor version's structures. */
struct python_layout {
	__u16 runtime_interpreters;
	__u16 interpreter_next;
	__u16 interpreter_threads;
	__u16 thread_next;
	__u16 thread_id;
	__u16 thread_frame; /* Its innermost frame, or its innermost cframe if it has_cframes. */
	__u16 cframe_frame;
	__u16 cframe_previous;
	__u16 frame_code;
	__u16 frame_previous;
	__u16 frame_owner;
	__u16 code_first_line;
	__u16 code_file;
	__u16 code_name;
	__u16 ascii_text;
	__u16 compact_text;
	__u16 has_cframes;
	/* The least owner of the frame that each call of the evaluator begins with, or 0. */
	__u16 entry_owner;
};

#define PYTHON_LAYOUTS 8

/* The same in every version. */
#define PYTHON_FRAME_BYTES 80
#define PYTHON_CODE_BYTES 136
#define PYTHON_OBJECT_TYPE 8
#define PYTHON_STRING_LENGTH 16
#define PYTHON_STRING_STATE 32
#define PYTHON_STATE_WIDTH_SHIFT 2
#define PYTHON_STATE_WIDTH_MASK 7
#define PYTHON_STATE_COMPACT 0x20
#define PYTHON_STATE_ASCII 0x40
#define PYTHON_REFERENCE_TAGS 3ull

/* Where a file keeps its interpreter. All zero if it has none that we can read. */
struct python_image {
	__u32 layout;
	__u32 evaluator; /* The file offset of the function that runs bytecode. */
	__s32 runtime;   /* The addresses of these two, from the evaluator's. */
	__s32 code_type;
};

#define PYTHON_TEXT_BYTES 512

/* Characters of @width bytes each. A longer string is cut: a name at its end, a path at its start.
 */
struct python_text {
	__u32 size;
	__u16 width;
	__u16 is_cut;
	__u64 words[PYTHON_TEXT_BYTES / 8];
};

/* Comes before the first sample that has its id. */
struct python_code_record {
	struct attachment head;
	__u64 id; /* A hash of the rest, since addresses are reused and processes share names. */
	__u64 first_line;
	struct python_text name, file;
};

#define PYTHON_UNREADABLE_CODE 0

/*
 * One call of the evaluator runs a group of Python frames, and keeps a structure for them on the
 * native stack. Its address is the group's anchor, and says which native frame the group is in.
 */
struct python_frame {
	__u64 code;
	__u64 anchor; /* In the outermost frame of each group. Else 0. */
};

/* A native frame of the interpreter's file. */
struct python_span {
	__u64 end; /* The stack address above it. */
	__u64 frame;
};

#define MAX_PYTHON_FRAMES 1024
#define MAX_PYTHON_ITEMS 1536

/* Belongs to the sample that follows. It ends with its items: spans, then frames, innermost first.
 */
struct python_record {
	struct attachment head;
	__u16 span_count;
	__u16 frame_count;
	__u32 outcome;
	union python_item {
		struct python_span span;
		struct python_frame frame;
	} items[MAX_PYTHON_ITEMS];
};

_Static_assert(sizeof(union python_item) == sizeof(struct python_span) &&
		       sizeof(union python_item) == sizeof(struct python_frame),
	       "items are read as arrays of either kind");
