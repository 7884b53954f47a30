/* Finds the blob of generated code that holds an address, as CodeHeap::find_blob() does. */
#pragma once

#include "runtimes/common/code_ids.h"
#include "runtimes/hotspot/work.h"

/* A byte of the segment map says how many segments to go back, or that its segment is free. */
#define HOTSPOT_FREE_SEGMENT 0xff
#define HOTSPOT_MOST_HOPS 32
#define HOTSPOT_LEAST_SEGMENT_BYTES 64

/* Loads the blob at @offset in the code cache. Returns whether it is alive and holds @address. */
WALK_FUNCTION int hotspot_load_blob(struct walk *walk, __u32 offset, __u64 address)
{
	if (!walk)
		return false;

	const struct hotspot_layout *layout = hotspot_layout(walk);
	struct hotspot_work *work = hotspot_work(walk);
	__u64 block = layout->code_cache.start + offset, size = opaque(layout->header_bytes);

	/* A small stub may be the last thing in its heap's memory. */
	if (size > sizeof(work->blob.header) || !walk_read(walk, block, work->blob.header, size))
		walk_read(walk, block, work->blob.header, HOTSPOT_LEAST_BLOCK_BYTES);
	work->blob.address = block + layout->block_bytes;
	work->blob_size = HOTSPOT_BLOB_FIELD(walk, is_used) ? HOTSPOT_BLOB_FIELD(walk, size) : 0;
	work->blob_is_method = hotspot_blob_is_method(layout, &work->blob);
	work->blob_check = hotspot_blob_check(layout, &work->blob);
	return hotspot_is_in_blob(walk, address);
}

/* The offset in the code cache of the block that holds @address, or a negative number. */
WALK_FUNCTION int hotspot_follow_segment_map(struct walk *walk, __u64 address)
{
	const struct hotspot_heap *heap =
		walk ? hotspot_find_heap(hotspot_layout(walk), address) : NULL;

	if (!heap)
		return -1;

	__u32 shift = heap->segment_shift % 32;
	__u64 segment = (address - heap->start) >> shift;

	for (int hops = 0; hops < HOTSPOT_MOST_HOPS; hops++) {
		__u8 back;

		if (!walk_read(walk, heap->segment_map + segment, &back, sizeof(back)) ||
		    back == HOTSPOT_FREE_SEGMENT || back > segment)
			break;
		if (!back)
			return (int)(heap->start + (segment << shift) -
				     hotspot_layout(walk)->code_cache.start);
		segment -= back;
	}
	return -1;
}

/*
 * Makes the blob that holds @address the current one. The cache only saves the way through the
 * segment map: the header is always read, and shows whether the blob is still there.
 */
UNWIND_INLINE bool hotspot_find_blob(struct walk *walk, __u64 address)
{
	struct hotspot_work *work = hotspot_work(walk);

	if (hotspot_is_in_blob(walk, address))
		return true;

	__u64 key = mix(0, address / HOTSPOT_LEAST_SEGMENT_BYTES);
	__u64 cached = code_cache_find(walk, key);

	if (cached && hotspot_load_blob(walk, cached, address) && cached >> 32 == work->blob_check)
		return true;

	int offset = hotspot_follow_segment_map(walk, address);

	if (offset < 0 || !hotspot_load_blob(walk, offset, address)) {
		work->blob_size = 0;
		return false;
	}
	code_cache_add(walk, key, (__u64)work->blob_check << 32 | offset);
	return true;
}
