/* Hands out runs of a fixed space, lowest first. Set its size, and leave the rest zero. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"

struct arena_run {
	uint32_t start, size;
};

struct arena {
	uint32_t size;
	ARRAY(struct arena_run) taken; /* In order. */
};

/* @size is at least 1. */
bool arena_take(struct arena *arena, uint32_t size, uint32_t *start);
void arena_give_back(struct arena *arena, uint32_t start);
/* What is free, in all its gaps together. */
uint32_t arena_room(const struct arena *arena);
void arena_release(struct arena *arena);
