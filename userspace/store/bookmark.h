/*
 * Ties a place in a thinned segment to one in the original, so that a follower which stopped in
 * the original can go on without giving anything twice. The samples after a bookmark are those
 * that came after its place in the original.
 */
#pragma once

#include "store/block.h"

struct bookmark {
	uint64_t original_offset;
	uint64_t samples;       /* Of event 0, in the segment before this place. */
	int64_t spans_until_ms; /* A whole minute, which no span before this place went past. */
};

struct error *bookmark_encode(const struct bookmark *bookmark, uint32_t tag, struct buffer *out);
/* False unless @block is a sound bookmark. */
bool bookmark_read(int fd, const struct block *block, struct bookmark *out);
