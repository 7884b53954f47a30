/*
 * Where and when a process's samples found no name. A map may come days later, so nothing is
 * dropped to save room: neighbours are merged, which costs only late names that nobody needed.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"

struct jit_miss {
	uint64_t first, last; /* Both are addresses that were missed. */
	int64_t first_ns, last_ns;
};

/* Disjoint, and in order of address. Zeroed is empty; array_release() frees it. */
typedef ARRAY(struct jit_miss) jit_misses;

/* Returns whether @address is new. */
bool jit_misses_add(jit_misses *misses, uint64_t address, int64_t time_ns);
/* The first miss that has an address from @start up to, but not including, @end. Or NULL. */
const struct jit_miss *jit_misses_within(const jit_misses *misses, uint64_t start, uint64_t end);
/* Merges the closest neighbours until at most @count remain, or one, and frees the room. */
void jit_misses_shrink(jit_misses *misses, size_t count);
