/* What HotSpot's steps keep during one sample, and the moves that all of them make. */
#pragma once

#include "core/walk.h"
#include "runtimes/hotspot/frame.h"

/* A method has at most 64 Ki locals and as many operands. */
#define HOTSPOT_MOST_FRAME_BYTES (2 << 20)

struct hotspot_work {
	struct hotspot_blob blob; /* The last that was found. */
	__u64 blob_size;
	__u32 blob_check;
	bool blob_is_method;
	__u64 java_caller_sp; /* That of the last method's caller. */
	__u64 epoch; /* One more than the count of garbage collections, once that has been read. */
};

UNWIND_INLINE const struct hotspot_layout *hotspot_layout(struct walk *walk)
{
	return WALK_LAYOUT(walk, SLOT_NATIVE_STACK, struct hotspot_layout);
}

UNWIND_INLINE struct hotspot_work *hotspot_work(struct walk *walk)
{
	return WALK_WORK(walk, SLOT_NATIVE_STACK, struct hotspot_work);
}

#define HOTSPOT_BLOB_FIELD(walk, name) \
	hotspot_blob_field(&hotspot_work(walk)->blob, hotspot_layout(walk)->blob.name)
#define HOTSPOT_BLOB_PLACE(walk, name) \
	hotspot_blob_place(&hotspot_work(walk)->blob, hotspot_layout(walk)->blob.name)

UNWIND_INLINE bool hotspot_is_in_blob(struct walk *walk, __u64 address)
{
	return address - hotspot_work(walk)->blob.address < hotspot_work(walk)->blob_size;
}

UNWIND_INLINE bool hotspot_is_code(struct walk *walk, __u64 address)
{
	return hotspot_range_holds(hotspot_layout(walk)->code_cache, address);
}

/* 0 if it cannot be read. */
UNWIND_INLINE __u64 hotspot_stack_word(struct walk *walk, __u64 address)
{
	__u64 word;

	return walk_read_stack(walk, address, &word) ? word : 0;
}

UNWIND_INLINE bool hotspot_add_frame(struct walk *walk, struct hotspot_frame frame)
{
	return walk_add_script_frame(walk, hotspot_frame_pack(frame));
}
