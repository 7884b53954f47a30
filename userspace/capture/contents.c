#include "capture/contents.h"

static bool store_table(struct contents *contents, struct content *content, struct cursor table)
{
	size_t lines = (table.left + sizeof(struct arena_line) - 1) / sizeof(struct arena_line);

	if (!lines)
		return true;
	if (!arena_take(&contents->arena, lines, &content->first_line))
		return false;
	content->table = memcpy(&contents->lines[content->first_line], table.at, table.left);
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
			return SHORT_OF_TABLE_ROOM;
		store_symbols(contents, &fresh, symbols);
		content = memory_copy(&fresh, sizeof(fresh));
		HASH_ADD(hh, contents->all, key, sizeof(content->key), content);
	}
	content->users++;
	*out = content;
	return SHORT_OF_NOTHING;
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
