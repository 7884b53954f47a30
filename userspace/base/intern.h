/*
 * A flat table that gives each distinct key a dense id, in order of arrival. An item starts with
 * its key, which is compared as bytes and so must have no padding. Nothing is ever removed.
 * Adding moves the items.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define INTERN_ABSENT UINT32_MAX

struct intern {
	uint8_t *items;
	size_t capacity;
	uint32_t count;
	uint32_t item_size;
	uint32_t key_size;
	uint32_t indexed; /* Items from here on are not in the slots yet. */
	uint32_t *slots;  /* An id plus one below some bits of its hash, or zero. */
	size_t slot_count;
};

/* A set of whole items, and a map whose key ends where @first_value begins. */
#define INTERN_SET(type) ((struct intern){ .item_size = sizeof(type), .key_size = sizeof(type) })
#define INTERN_MAP(type, first_value) \
	((struct intern){ .item_size = sizeof(type), .key_size = offsetof(type, first_value) })

/* Returns the id of @item's key, copying all of @item in if the key is new. */
uint32_t intern_add(struct intern *table, const void *item);
/* Returns the id of @key, or INTERN_ABSENT. */
uint32_t intern_find(struct intern *table, const void *key);
/* Gives @item the next id without hashing it. Indexing waits until something is looked up. */
uint32_t intern_append(struct intern *table, const void *item);
/* Makes room for @count items in all, and if @is_indexed for looking them up, in one step. */
void intern_reserve(struct intern *table, size_t count, bool is_indexed);
/* The bytes that @table holds. */
size_t intern_memory(const struct intern *table);
/* Frees the items, and leaves @table empty and usable. */
void intern_release(struct intern *table);

static inline void *intern_at(const struct intern *table, uint32_t id)
{
	return table->items + (size_t)id * table->item_size;
}

/* As intern_add, returning the stored item. */
static inline void *intern_get(struct intern *table, const void *item)
{
	return intern_at(table, intern_add(table, item));
}
