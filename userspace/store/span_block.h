/* The blocks that hold spans of waiting. A span that lasts is stated when it opens and when it
 * ends. */
#pragma once

#include "profile/span.h"
#include "store/block.h"

#define BLOCK_MOST_SPANS (1 << 20)

typedef ARRAY(struct span) span_list;

struct span_block {
	/* What is still open is known to last until the end of this. */
	struct window covered;
	/* Spans that were open at the end of the block before still are, if that is where this
	 * starts. */
	bool continues;
	span_list ends; /* Of spans that earlier blocks opened. Only the thread and the end are
			   kept. */
	span_list spans;
};

void span_block_release(struct span_block *block);
/* @header gives the event and the tag. Threads and stacks are stored numbers. */
struct error *span_block_encode(const struct span_block *block, struct block_header header,
				struct buffer *out);
/* Replaces what @out holds. False if @body is malformed. */
bool span_block_decode(struct block_body *body, struct window whole, struct span_block *out);
