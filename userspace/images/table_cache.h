/*
 * Unwind and symbol tables in memory, within their budgets. Files whose tables are the same bytes
 * share them: a build id would not do, since a stripped copy keeps it and anyone can forge one.
 */
#pragma once

#include <uthash.h>

#include "base/hash.h"
#include "images/arena.h"
#include "images/file_loader.h"
#include "symbols/symtab.h"

struct file_tables {
	struct digest key[2];
	size_t users;
	const void *table; /* In the arena. NULL if there is none. */
	size_t table_size;
	uint32_t first_line;
	struct symtab *symtab; /* NULL if there is none. */
	void *symbol_bytes;
	size_t symbol_size;
	UT_hash_handle hh;
};

struct table_cache {
	struct arena_line *lines;
	struct arena arena;
	size_t symbol_budget, symbol_bytes;
	struct file_tables *all;
};

enum table_shortage {
	SHORT_OF_NOTHING,
	SHORT_OF_TABLE_ROOM,
	SHORT_OF_A_GAP, /* The table would fit after table_cache_compact(). */
	SHORT_OF_SYMBOL_ROOM,
};

/* Either part may be empty. Sets *out only if both fit. */
enum table_shortage table_cache_hold(struct table_cache *cache, struct cursor table,
				     struct cursor symbols, struct file_tables **out);
/* Moves the tables together. The sampler must have been told to stop using all of them. */
void table_cache_compact(struct table_cache *cache);
/* @tables may be NULL. The sampler must have been told to stop using its table. */
void table_cache_drop(struct table_cache *cache, struct file_tables *tables);
