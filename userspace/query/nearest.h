/* The few names that are most like one that matched nothing. */
#pragma once

#include <stddef.h>

enum {
	NEAREST_NAMES = 3
};

/* Set @wanted, which must outlive this, and leave the rest zero. */
struct nearest {
	const char *wanted;
	size_t count;
	struct near_name {
		size_t distance;
		char *name;
	} names[NEAREST_NAMES + 1]; /* The last is room for the one that drops out. */
};

/* Copies @name if it is kept. Of names that are equally near, the first offered wins. */
void nearest_offer(struct nearest *nearest, const char *name);
/* "nearest: a, b, c", not escaped, or NULL if nothing was offered. The caller frees it. */
char *nearest_describe(const struct nearest *nearest);
void nearest_release(struct nearest *nearest);
