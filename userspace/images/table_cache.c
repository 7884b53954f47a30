#include "images/table_cache.h"

static size_t lines_for(size_t bytes)
{
	return (bytes + sizeof(struct arena_line) - 1) / sizeof(struct arena_line);
}

static bool store_table(struct table_cache *cache, struct file_tables *tables, struct cursor table)
{
	size_t lines = lines_for(table.left);

	if (!lines)
		return true;
	if (!arena_take(&cache->arena, lines, &tables->first_line))
		return false;
	tables->table = memmove(&cache->lines[tables->first_line], table.at, table.left);
	tables->table_size = table.left;
	return true;
}

/* A table that does not hold together is as good as none. */
static void store_symbols(struct table_cache *cache, struct file_tables *tables,
			  struct cursor symbols)
{
	tables->symbol_bytes = memory_copy(symbols.at, symbols.left);
	tables->symbol_size = symbols.left;
	cache->symbol_bytes += symbols.left;
	error_free(symtab_open(tables->symbol_bytes, symbols.left, &tables->symtab));
}

enum table_shortage table_cache_hold(struct table_cache *cache, struct cursor table,
				     struct cursor symbols, struct file_tables **out)
{
	struct file_tables fresh = { { hash_digest(table.at, table.left),
				       hash_digest(symbols.at, symbols.left) } };
	struct file_tables *tables;

	HASH_FIND(hh, cache->all, fresh.key, sizeof(fresh.key), tables);
	if (!tables) {
		if (symbols.left > cache->symbol_budget - cache->symbol_bytes)
			return SHORT_OF_SYMBOL_ROOM;
		if (!store_table(cache, &fresh, table))
			return lines_for(table.left) > arena_room(&cache->arena)
				       ? SHORT_OF_TABLE_ROOM
				       : SHORT_OF_A_GAP;
		store_symbols(cache, &fresh, symbols);
		tables = memory_copy(&fresh, sizeof(fresh));
		HASH_ADD(hh, cache->all, key, sizeof(tables->key), tables);
	}
	tables->users++;
	*out = tables;
	return SHORT_OF_NOTHING;
}

static int table_cache_by_place(const struct file_tables *left, const struct file_tables *right)
{
	return COMPARE(left->first_line, right->first_line);
}

/* Taken in order, a table only ever moves down, and over none that has yet to move. */
void table_cache_compact(struct table_cache *cache)
{
	HASH_SORT(cache->all, table_cache_by_place);
	arena_release(&cache->arena);
	for (struct file_tables *tables = cache->all; tables; tables = tables->hh.next)
		store_table(cache, tables, cursor_over(tables->table, tables->table_size));
}

void table_cache_drop(struct table_cache *cache, struct file_tables *tables)
{
	if (!tables || --tables->users)
		return;
	HASH_DEL(cache->all, tables);
	if (tables->table)
		arena_give_back(&cache->arena, tables->first_line);
	cache->symbol_bytes -= tables->symbol_size;
	symtab_close(tables->symtab);
	free(tables->symbol_bytes);
	free(tables);
}
