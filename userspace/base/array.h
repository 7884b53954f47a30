/* A growable array of any type. Zeroed is empty. Growing moves the items. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#define ARRAY(type)              \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

/* Makes room for @extra more items. */
#define array_reserve(array, extra)                                                                \
	((array)->items = array_grow((array)->items, &(array)->capacity, (array)->count + (extra), \
				     sizeof(*(array)->items)))

/* The item must not depend on the array's own items or count. */
#define array_push(array, ...)                                    \
	do {                                                      \
		array_reserve(array, 1);                          \
		(array)->items[(array)->count++] = (__VA_ARGS__); \
	} while (0)

/* Adds zeroed items until there are at least @wanted. */
#define array_extend_to(array, wanted)                             \
	do {                                                       \
		if ((wanted) > (array)->count) {                   \
			size_t extra = (wanted) - (array)->count;  \
			array_reserve(array, extra);               \
			memset((array)->items + (array)->count, 0, \
			       extra * sizeof(*(array)->items));   \
			(array)->count += extra;                   \
		}                                                  \
	} while (0)

#define array_for_each(item, array)                              \
	for (__typeof__(&*(array)->items) item = (array)->items; \
	     (item) && (item) < (array)->items + (array)->count; (item)++)

#define array_sort(array, compare)                                                               \
	do {                                                                                     \
		if ((array)->count)                                                              \
			qsort((array)->items, (array)->count, sizeof(*(array)->items), compare); \
	} while (0)

/* -1, 0 or 1, for sort functions. */
#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

static inline void *array_grow(void *items, size_t *capacity, size_t needed, size_t size)
{
	if (items && needed <= *capacity)
		return items;
	*capacity += *capacity / 2 + 8;
	if (*capacity < needed)
		*capacity = needed;
	return memory_resize(items, *capacity, size);
}

/* Frees and empties any ARRAY; also serves as its scope guard. */
void array_release(void *array);
