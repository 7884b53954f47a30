/*
 * A frame of a script, as a runtime's step finds it. It travels as a struct user_frame whose file
 * has the runtime's number in its lowest byte. The rest means what the runtime says it does.
 */
#pragma once

#include <stdbool.h>

#include "core/records.h"

#define SCRIPT_DETAIL_SHIFT 8
#define SCRIPT_DETAIL_BITS (64 - SCRIPT_DETAIL_SHIFT)
/* Runtimes' ids count from 1. */
#define MOST_RUNTIMES (FIRST_HASHED_FILE - FILE_FIRST_RUNTIME)

struct script_frame {
	/* The function or the compiled code: the id of a code record, or an address. */
	__u64 code;
	/* The place in it, and any check value. Only the lowest SCRIPT_DETAIL_BITS are kept. */
	__u64 detail;
};

UNWIND_INLINE struct user_frame script_frame_pack(__u32 runtime, struct script_frame frame)
{
	return (struct user_frame){
		.file = frame.detail << SCRIPT_DETAIL_SHIFT | (FILE_FIRST_RUNTIME + runtime - 1),
		.location = frame.code,
	};
}

UNWIND_INLINE struct script_frame script_frame_unpack(struct user_frame frame)
{
	return (struct script_frame){ .code = frame.location,
				      .detail = frame.file >> SCRIPT_DETAIL_SHIFT };
}

/* The id of the runtime that @frame is a script frame of, or 0. */
UNWIND_INLINE __u32 script_frame_runtime(struct user_frame frame)
{
	__u8 lowest = frame.file;

	return lowest >= FILE_FIRST_RUNTIME && lowest < FIRST_HASHED_FILE
		       ? lowest - FILE_FIRST_RUNTIME + 1
		       : 0;
}
