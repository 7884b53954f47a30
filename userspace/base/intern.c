#include "base/intern.h"

#include <string.h>

#include "base/array.h"
#include "base/hash.h"

/* The slot that holds @key, or the empty one where it belongs. */
static uint32_t *find_slot(const struct intern *table, const void *key)
{
	size_t mask = table->slot_count - 1;

	for (size_t at = hash_bytes(key, table->key_size) & mask;; at = (at + 1) & mask) {
		uint32_t *slot = &table->slots[at];

		if (!*slot || memcmp(intern_at(table, *slot - 1), key, table->key_size) == 0)
			return slot;
	}
}

/* Indexes every item, and leaves room for one more at a load of two thirds. */
static void update_index(struct intern *table)
{
	size_t needed = (size_t)table->count + table->count / 2 + 2;

	if (table->slot_count < needed) {
		for (table->slot_count = 16; table->slot_count < needed;)
			table->slot_count *= 2;
		free(table->slots);
		table->slots = memory_allocate(table->slot_count, sizeof(*table->slots));
		table->indexed = 0;
	}
	for (; table->indexed < table->count; table->indexed++) {
		uint32_t *slot = find_slot(table, intern_at(table, table->indexed));

		if (!*slot)
			*slot = table->indexed + 1;
	}
}

uint32_t intern_append(struct intern *table, const void *item)
{
	table->items = array_grow(table->items, &table->capacity, (size_t)table->count + 1,
				  table->item_size);
	memcpy(intern_at(table, table->count), item, table->item_size);
	return table->count++;
}

uint32_t intern_add(struct intern *table, const void *item)
{
	update_index(table);

	uint32_t *slot = find_slot(table, item);

	if (!*slot) {
		*slot = intern_append(table, item) + 1;
		table->indexed++;
	}
	return *slot - 1;
}

uint32_t intern_find(struct intern *table, const void *key)
{
	update_index(table);
	return *find_slot(table, key) - 1;
}

size_t intern_memory(const struct intern *table)
{
	return table->capacity * table->item_size + table->slot_count * sizeof(*table->slots);
}

void intern_release(struct intern *table)
{
	free(table->items);
	free(table->slots);
	*table = (struct intern){ .item_size = table->item_size, .key_size = table->key_size };
}
