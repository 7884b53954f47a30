#include "store/bookmark.h"

enum bookmark_column {
	COLUMN_PLACE
};

struct error *bookmark_encode(const struct bookmark *bookmark, uint32_t tag, struct buffer *out)
{
	struct block_draft draft = { 0 };

	draft_put(&draft, COLUMN_PLACE, bookmark->original_offset);
	draft_put(&draft, COLUMN_PLACE, bookmark->samples);
	draft_put_change(&draft, COLUMN_PLACE, bookmark->spans_until_ms, 0);
	return block_encode((struct block_header){ .kind = BLOCK_BOOKMARK, .tag = tag }, &draft,
			    out);
}

bool bookmark_read(int fd, const struct block *block, struct bookmark *out)
{
	AUTO(block_body_release) struct block_body body = { 0 };

	if (block->header.kind != BLOCK_BOOKMARK || !block_read(fd, block, &body))
		return false;
	out->original_offset = body_get(&body, COLUMN_PLACE);
	out->samples = body_get(&body, COLUMN_PLACE);
	out->spans_until_ms = (int64_t)body_get_change(&body, COLUMN_PLACE, 0);
	return !body.failed;
}
