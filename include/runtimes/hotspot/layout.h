/* Where one JVM keeps what is read of it. All of this comes from the JVM's own tables. */
#pragma once

#include <stddef.h>

#include "core/runtime_records.h"

/* Non-methods, profiled and optimised methods, and one to spare. */
#define HOTSPOT_HEAPS 4
/* Enough for a block's header and the fields of the compiled method that follows it. */
#define HOTSPOT_HEADER_WORDS 52
/* No block is smaller, and what every blob has lies within this. */
#define HOTSPOT_LEAST_BLOCK_BYTES 128

/* What the value of a field counts from, if it gives a place in a blob or in its data. */
enum hotspot_origin {
	HOTSPOT_FROM_BLOB,
	HOTSPOT_FROM_ZERO, /* It is a pointer. */
	HOTSPOT_FROM_CODE,
};

struct hotspot_field {
	__u16 offset;
	__u8 size; /* 0 if this JVM has no such field, which then reads as 0. */
	__u8 origin;
};

struct hotspot_range {
	__u64 start, size;
};

/* A part of the code cache. Its map has a byte for each segment, which leads to its block. */
struct hotspot_heap {
	__u64 start;
	__u64 segment_map;
	__u32 size;
	__u32 segment_shift;
};

/* Of HeapBlock, CodeBlob and nmethod. The offsets count from the start of the block. */
struct hotspot_blob_fields {
	struct hotspot_field is_used, name, size, header_size, code, frame_complete, frame_words;
	struct hotspot_field compile_id, method, entry_bci, verified_entry, osr_entry;
	struct hotspot_field deopt_handler, method_handle_deopt_handler, original_pc;
	struct hotspot_field pc_descs, pc_descs_end, scopes, metadata;
	/* The bases of those four, where they have moved. */
	struct hotspot_field data, immutable_data, relocation_size;
};

/* Of Method, ConstMethod, ConstantPool, InstanceKlass and Symbol. */
struct hotspot_method_fields {
	struct hotspot_field const_method;
	struct hotspot_field pool, flags, code_size, name_index, signature_index;
	struct hotspot_field pool_class, pool_source_index;
	struct hotspot_field class_name, class_source_index;
	struct hotspot_field symbol_length, symbol_hash;
};

struct hotspot_layout {
	struct hotspot_range code_cache; /* The heaps are parts of one reservation. */
	struct hotspot_heap heaps[HOTSPOT_HEAPS];
	struct hotspot_range interpreter;
	struct hotspot_range method_entries; /* The part of the interpreter that builds frames. */
	__u64 call_stub_return;              /* Where Java code returns to the JVM's C++. */
	__u64 collections;                   /* The address of the count of garbage collections. */
	struct hotspot_blob_fields blob;
	struct hotspot_method_fields method;
	struct hotspot_field pc_desc_offset, pc_desc_scope;
	/* The sizes of types. */
	__u32 block_bytes, nmethod_bytes, const_method_bytes, pool_bytes, pc_desc_bytes;
	__u32 header_bytes; /* From a block's start to the end of the last field that is read. */
	__u32 symbol_bytes; /* Up to its text. */
	__u32 continuation_entry_bytes; /* 0 if the tables do not say. */
	__u32 has_line_table;           /* A bit of a ConstMethod's flags. */
	__u32 release;                  /* Such as 8 or 17. */
};

/* A blob of generated code, with a copy of its first bytes. */
struct hotspot_blob {
	__u64 address; /* After the header of its block. */
	__u64 header[HOTSPOT_HEADER_WORDS];
};

/* The value of @field in a copy of its structure. The JVM aligns its fields. */
UNWIND_INLINE __u64 hotspot_field_in(const __u64 *words, __u64 count, struct hotspot_field field)
{
	__u64 index = field.offset / sizeof(*words);
	__u64 mask = field.size < sizeof(*words) ? (1ull << 8 * field.size) - 1 : ~0ull;

	/* The verifier must see the bound on the very register that is used. */
	__asm__ volatile("" : "+r"(index));
	return index < count ? words[index] >> 8 * (field.offset % sizeof(*words)) & mask : 0;
}

UNWIND_INLINE __u64 hotspot_blob_field(const struct hotspot_blob *blob, struct hotspot_field field)
{
	return hotspot_field_in(blob->header, HOTSPOT_HEADER_WORDS, field);
}

/* The address that @field gives, which is not HOTSPOT_FROM_CODE. */
UNWIND_INLINE __u64 hotspot_blob_place(const struct hotspot_blob *blob, struct hotspot_field field)
{
	return hotspot_blob_field(blob, field) +
	       (field.origin == HOTSPOT_FROM_BLOB ? blob->address : 0);
}

UNWIND_INLINE bool hotspot_blob_is_method(const struct hotspot_layout *layout,
					  const struct hotspot_blob *blob)
{
	return hotspot_blob_field(blob, layout->blob.header_size) == layout->nmethod_bytes;
}

UNWIND_INLINE bool hotspot_range_holds(struct hotspot_range range, __u64 address)
{
	return address - range.start < range.size;
}

/* NULL if none holds @address. */
UNWIND_INLINE const struct hotspot_heap *hotspot_find_heap(const struct hotspot_layout *layout,
							   __u64 address)
{
	for (int i = 0; i < HOTSPOT_HEAPS; i++) {
		if (address - layout->heaps[i].start < layout->heaps[i].size)
			return &layout->heaps[i];
	}
	return NULL;
}
