#include "images/arena.h"

#include <string.h>

bool arena_take(struct arena *arena, uint32_t size, uint32_t *start)
{
	uint32_t gap = 0;
	size_t next = 0;

	for (; next < arena->taken.count && arena->taken.items[next].start - gap < size; next++)
		gap = arena->taken.items[next].start + arena->taken.items[next].size;
	if (arena->size - gap < size)
		return false;
	array_reserve(&arena->taken, 1);

	struct arena_run *run = &arena->taken.items[next];

	memmove(run + 1, run, (arena->taken.count++ - next) * sizeof(*run));
	*run = (struct arena_run){ gap, size };
	*start = gap;
	return true;
}

void arena_give_back(struct arena *arena, uint32_t start)
{
	array_for_each(run, &arena->taken) {
		if (run->start != start)
			continue;

		size_t after = --arena->taken.count - (run - arena->taken.items);

		memmove(run, run + 1, after * sizeof(*run));
		return;
	}
}

uint32_t arena_room(const struct arena *arena)
{
	uint32_t room = arena->size;

	array_for_each(run, &arena->taken)
		room -= run->size;
	return room;
}

void arena_release(struct arena *arena)
{
	array_release(&arena->taken);
}
