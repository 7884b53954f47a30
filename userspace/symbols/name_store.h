/*
 * Many names of which few are ever read: numbered in order of arrival, and kept in zstd chunks.
 * As bytes: the chunks, where each of them ends, and how many there are.
 */
#pragma once

#include "base/array.h"
#include "base/buffer.h"
#include "base/cursor.h"

/* With its NUL. A longer name is cut. */
#define MAX_NAME_BYTES 1024

/* Zeroed but for @out, which it appends to. */
struct name_writer {
	struct buffer *out;
	uint32_t count;
	struct buffer chunk;
	ARRAY(uint32_t) ends;
	struct ZSTD_CCtx_s *compressor;
};

/* Returns the name's number. */
uint32_t name_writer_add(struct name_writer *writer, const char *name);
void name_writer_finish(struct name_writer *writer);
void name_writer_release(struct name_writer *writer);

/*
 * Trusts nothing in @store, and returns NULL if it has no such name. The name holds until the next
 * call, for any store.
 */
const char *name_store_get(struct cursor store, uint32_t number);
