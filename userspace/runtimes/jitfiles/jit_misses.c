#include "runtimes/jitfiles/jit_misses.h"

#include <string.h>
#include <sys/param.h>

enum {
	MISSES_LIMIT = 4096
};

/* The index of the first miss that reaches @address. */
static size_t search(const jit_misses *misses, uint64_t address)
{
	size_t low = 0, high = misses->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (misses->items[middle].last < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void absorb(struct jit_miss *into, const struct jit_miss *other)
{
	into->last = MAX(into->last, other->last);
	into->first_ns = MIN(into->first_ns, other->first_ns);
	into->last_ns = MAX(into->last_ns, other->last_ns);
}

bool jit_misses_add(jit_misses *misses, uint64_t address, int64_t time_ns)
{
	const struct jit_miss miss = { address, address, time_ns, time_ns };
	size_t at = search(misses, address);

	if (at < misses->count && misses->items[at].first <= address) {
		absorb(&misses->items[at], &miss);
		return false;
	}
	array_reserve(misses, 1);
	memmove(misses->items + at + 1, misses->items + at, (misses->count++ - at) * sizeof(miss));
	misses->items[at] = miss;
	if (misses->count == MISSES_LIMIT)
		jit_misses_shrink(misses, MISSES_LIMIT * 3 / 4);
	return true;
}

const struct jit_miss *jit_misses_within(const jit_misses *misses, uint64_t start, uint64_t end)
{
	size_t at = search(misses, start);

	return at < misses->count && misses->items[at].first < end ? &misses->items[at] : NULL;
}

void jit_misses_shrink(jit_misses *misses, size_t count)
{
	for (uint64_t gap = 1; misses->count > MAX(count, 1); gap = gap * 2 + 1) {
		struct jit_miss *kept = misses->items;

		for (size_t i = 1; i < misses->count; i++) {
			if (misses->items[i].first - kept->last <= gap)
				absorb(kept, &misses->items[i]);
			else
				*++kept = misses->items[i];
		}
		misses->count = kept - misses->items + 1;
	}
	if (misses->items) {
		misses->items = memory_resize(misses->items, misses->count, sizeof(*misses->items));
		misses->capacity = misses->count;
	}
}
