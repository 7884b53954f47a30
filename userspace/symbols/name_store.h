/*
 * Many names of which few are ever read, numbered in order of arrival. A helper writes them and the
 * agent reads them, so they are not compressed: each distinct word is kept once, as plain text, and
 * a name is a list of word numbers. A list leaves out the words at either end that it shares with
 * the name before it in its group.
 */
#pragma once

#include "base/array.h"
#include "base/buffer.h"
#include "base/cursor.h"
#include "base/intern.h"

/* With its NUL. A longer name is cut. */
#define MAX_NAME_BYTES 1024

/* Items of any length, one after another, with the place of the first of each group. */
struct name_column {
	struct buffer items;
	ARRAY(uint32_t) starts;
};

/* Set out, which it appends to when it is finished, and leave the rest zero. */
struct name_writer {
	struct buffer *out;
	uint32_t count;
	struct name_column lists, words;
	struct intern word_hashes;     /* A word's id here is its number. */
	char previous[MAX_NAME_BYTES]; /* The last name of this group that was not empty. */
};

/* Returns the name's number. */
uint32_t name_writer_add(struct name_writer *writer, const char *name);
/* The bytes that name_writer_finish() would append, but for a small index. */
size_t name_writer_size(const struct name_writer *writer);
void name_writer_finish(struct name_writer *writer);
void name_writer_release(struct name_writer *writer);

/*
 * Trusts nothing in @store, and returns NULL if it has no such name. The name holds until the next
 * call, for any store.
 */
const char *name_store_get(struct cursor store, uint32_t number);
