/* What a frame of the JVM carries from the sampler to the helper that names it. */
#pragma once

#include "runtimes/hotspot/layout.h"

enum hotspot_frame_kind {
	HOTSPOT_UNKNOWN,
	/* The code is a Method. The position is the low bits of a bytecode's address. */
	HOTSPOT_INTERPRETED,
	/* The code is an nmethod. The position is the offset of the pc in it. */
	HOTSPOT_COMPILED,
	HOTSPOT_STUB,   /* The code is any other blob. */
	HOTSPOT_FROZEN, /* It stands for frames of a virtual thread that are still in the heap. */
};

#define HOTSPOT_KIND_BITS 3
#define HOTSPOT_POSITION_BITS 22
#define HOTSPOT_CHECK_BITS (SCRIPT_DETAIL_BITS - HOTSPOT_KIND_BITS - HOTSPOT_POSITION_BITS)
#define HOTSPOT_LOW_BITS(value, bits) ((value) & ((1ull << (bits)) - 1))

/* A method has fewer than 64 Ki bytecodes, and the bit above those tells a position from none. */
#define HOTSPOT_BYTECODE_BITS 16
#define HOTSPOT_NO_POSITION 0

struct hotspot_frame {
	__u64 code;
	enum hotspot_frame_kind kind;
	__u32 position;
	__u32 check;
};

UNWIND_INLINE struct script_frame hotspot_frame_pack(struct hotspot_frame frame)
{
	__u64 position =
		frame.position >> HOTSPOT_POSITION_BITS ? HOTSPOT_NO_POSITION : frame.position;
	__u64 detail = (__u64)frame.check << HOTSPOT_POSITION_BITS | position;

	return (struct script_frame){ .code = frame.code,
				      .detail = detail << HOTSPOT_KIND_BITS | frame.kind };
}

UNWIND_INLINE struct hotspot_frame hotspot_frame_unpack(struct script_frame frame)
{
	return (struct hotspot_frame){
		.code = frame.code,
		.kind = HOTSPOT_LOW_BITS(frame.detail, HOTSPOT_KIND_BITS),
		.position =
			HOTSPOT_LOW_BITS(frame.detail >> HOTSPOT_KIND_BITS, HOTSPOT_POSITION_BITS),
		.check = frame.detail >> (HOTSPOT_KIND_BITS + HOTSPOT_POSITION_BITS),
	};
}

/* No two compilations of a JVM have one id. A stub is named by its name alone. */
UNWIND_INLINE __u32 hotspot_blob_check(const struct hotspot_layout *layout,
				       const struct hotspot_blob *blob)
{
	return HOTSPOT_LOW_BITS(hotspot_blob_is_method(layout, blob)
					? hotspot_blob_field(blob, layout->blob.compile_id)
					: hotspot_blob_field(blob, layout->blob.name),
				HOTSPOT_CHECK_BITS);
}

/*
 * A class that takes the memory of an unloaded one may differ from it in nothing but its name. The
 * Symbol for that has a random hash, in case it takes the memory of the old name too.
 */
struct hotspot_method_identity {
	__u64 class_name;
	__u16 class_name_hash, name_index, signature_index, code_size;
};

/* It is never 0. */
UNWIND_INLINE __u32 hotspot_method_check(struct hotspot_method_identity method)
{
	__u64 numbers = (__u64)method.class_name_hash << 48 | (__u64)method.name_index << 32 |
			(__u64)method.signature_index << 16 | method.code_size;
	__u64 spread = 0x9e3779b97f4a7c15ull;
	__u64 hash = (method.class_name * spread ^ numbers) * spread;

	return hash >> (64 - HOTSPOT_CHECK_BITS) | 1;
}
