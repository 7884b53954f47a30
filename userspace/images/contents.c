#include "images/contents.h"

static size_t lines_for(size_t bytes)
{
	return (bytes + sizeof(struct arena_line) - 1) / sizeof(struct arena_line);
}

static bool store_table(struct contents *contents, struct content *content, struct cursor table)
{
	size_t lines = lines_for(table.left);

	if (!lines)
		return true;
	if (!arena_take(&contents->arena, lines, &content->first_line))
		return false;
	content->table = memmove(&contents->lines[content->first_line], table.at, table.left);
	content->table_size = table.left;
	return true;
}

/* A table that does not hold together is as good as none. */
static void store_symbols(struct contents *contents, struct content *content, struct cursor symbols)
{
	content->symbol_bytes = memory_copy(symbols.at, symbols.left);
	content->symbol_size = symbols.left;
	contents->symbol_bytes += symbols.left;
	error_free(symtab_open(content->symbol_bytes, symbols.left, &content->symtab));
}

enum content_shortage contents_hold(struct contents *contents, struct cursor table,
				    struct cursor symbols, struct content **out)
{
	struct content fresh = { { hash_digest(table.at, table.left),
				   hash_digest(symbols.at, symbols.left) } };
	struct content *content;

	HASH_FIND(hh, contents->all, fresh.key, sizeof(fresh.key), content);
	if (!content) {
		if (symbols.left > contents->symbol_budget - contents->symbol_bytes)
			return SHORT_OF_SYMBOL_ROOM;
		if (!store_table(contents, &fresh, table))
			return lines_for(table.left) > arena_room(&contents->arena)
				       ? SHORT_OF_TABLE_ROOM
				       : SHORT_OF_A_GAP;
		store_symbols(contents, &fresh, symbols);
		content = memory_copy(&fresh, sizeof(fresh));
		HASH_ADD(hh, contents->all, key, sizeof(content->key), content);
	}
	content->users++;
	*out = content;
	return SHORT_OF_NOTHING;
}

static int contents_by_place(const struct content *left, const struct content *right)
{
	return COMPARE(left->first_line, right->first_line);
}

/* Taken in order, a table only ever moves down, and over none that has yet to move. */
void contents_compact(struct contents *contents)
{
	HASH_SORT(contents->all, contents_by_place);
	arena_release(&contents->arena);
	for (struct content *content = contents->all; content; content = content->hh.next)
		store_table(contents, content, cursor_over(content->table, content->table_size));
}

void contents_drop(struct contents *contents, struct content *content)
{
	if (!content || --content->users)
		return;
	HASH_DEL(contents->all, content);
	if (content->table)
		arena_give_back(&contents->arena, content->first_line);
	contents->symbol_bytes -= content->symbol_size;
	symtab_close(content->symtab);
	free(content->symbol_bytes);
	free(content);
}
