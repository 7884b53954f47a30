/* The working memory of a walk up CPython's frames. */
#pragma once

#include "core/walk.h"
#include "runtimes/cpython/layout.h"

#define PYTHON_KNOWN_FILES 4
#define PYTHON_STRING_START_BYTES 128

enum python_phase {
	PYTHON_BEGINNING,
	PYTHON_SEEKING_THREAD,
	PYTHON_IN_FIRST_GROUP,
	PYTHON_IN_LATER_GROUPS,
};

struct python_work {
	__u32 phase;
	__u32 threads_tried;
	__u64 code_type;
	__u64 interpreter;
	__u64 thread; /* A PyThreadState. */
	__u64 frame;
	__u64 cframe;
	__u64 group_end;
	/* Of the code object that was last identified. */
	__u64 code, code_id, instruction_count;
	bool is_shim;
	/* The paths that this sample has met. The thread is stopped, so they cannot be freed. */
	struct cached_code files[PYTHON_KNOWN_FILES];
	__u64 object[PYTHON_CODE_BYTES / 8];
	__u64 string[PYTHON_STRING_START_BYTES / 8];
};

UNWIND_INLINE const struct python_file *python_file(const struct walk *walk)
{
	return WALK_LAYOUT(walk, SLOT_SIDE_STACK, struct python_file);
}

UNWIND_INLINE struct python_work *python_work(struct walk *walk)
{
	return WALK_WORK(walk, SLOT_SIDE_STACK, struct python_work);
}

/* From the word at @offset of the object last read, which need not be aligned. */
UNWIND_INLINE __u64 python_field(const struct python_work *work, __u64 offset)
{
	__u64 index = opaque(offset / 8);

	return index < PYTHON_CODE_BYTES / 8 ? work->object[opaque(index) % 32] >> offset % 8 * 8
					     : 0;
}
