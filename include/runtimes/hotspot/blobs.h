/* Finds the blob of generated code that holds an address, as CodeHeap::find_blob() does. */
#pragma once

#include "runtimes/common/code_ids.h"
#include "runtimes/hotspot/work.h"

/* A byte of the segment map says how many segments to go back, or that its segment is free. */
#define HOTSPOT_FREE_SEGMENT 0xff
#define HOTSPOT_MOST_HOPS 32

/* Makes the blob in @block the current one, if it is alive and holds @address. */
UNWIND_INLINE bool hotspot_load_blob(struct walk *walk, __u64 block, __u64 address)
{
	struct hotspot_work *work = hotspot_work(walk);

	/* A small stub may be the last thing in its heap's memory. */
	if (!walk_read(walk, block, work->blob.header, sizeof(work->blob.header)))
		walk_read(walk, block, work->blob.header, HOTSPOT_LEAST_BLOCK_BYTES);
	work->blob.address = block + hotspot_layout(walk)->block_bytes;
	work->blob_size = HOTSPOT_BLOB_FIELD(walk, is_used) ? HOTSPOT_BLOB_FIELD(walk, size) : 0;
	return hotspot_is_in_blob(walk, address);
}

/* The offset of the block in its heap, or a negative number. */
WALK_FUNCTION int hotspot_follow_segment_map(struct walk *walk, const struct hotspot_heap *heap,
					     __u64 address)
{
	if (!walk || !heap)
		return -1;

	__u32 shift = heap->segment_shift % 32;
	__u64 segment = (address - heap->start) >> shift;

	for (int hops = 0; hops < HOTSPOT_MOST_HOPS; hops++) {
		__u8 back;

		if (!walk_read(walk, heap->segment_map + segment, &back, sizeof(back)) ||
		    back == HOTSPOT_FREE_SEGMENT || back > segment)
			break;
		if (!back)
			return (int)(segment << shift);
		segment -= back;
	}
	return -1;
}

UNWIND_INLINE __u64 hotspot_cached_blob(struct walk *walk, __u32 block_offset)
{
	return (__u64)hotspot_blob_check(hotspot_layout(walk), &hotspot_work(walk)->blob) << 32 |
	       block_offset;
}

/*
 * Makes the blob that holds @address the current one. The cache only saves the way through the
 * segment map: the header is always read, and shows whether the blob is still there.
 */
WALK_FUNCTION int hotspot_find_blob(struct walk *walk, __u64 address)
{
	if (!walk)
		return false;
	if (hotspot_is_in_blob(walk, address))
		return true;

	const struct hotspot_heap *heap =
		&hotspot_layout(walk)
			 ->heaps[opaque(hotspot_find_heap(walk, address)) % HOTSPOT_HEAPS];
	__u64 key = mix(0, address >> heap->segment_shift % 32),
	      cached = code_cache_find(walk, key);

	if (cached && hotspot_load_blob(walk, heap->start + (__u32)cached, address) &&
	    cached == hotspot_cached_blob(walk, cached))
		return true;

	int offset = hotspot_follow_segment_map(walk, heap, address);

	if (offset < 0 || !hotspot_load_blob(walk, heap->start + offset, address)) {
		hotspot_work(walk)->blob_size = 0;
		return false;
	}
	code_cache_add(walk, key, hotspot_cached_blob(walk, offset));
	return true;
}
