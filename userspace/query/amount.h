#pragma once

#include <stdint.h>

/* Some samples. Shares go by weight, so that stores of different frequencies merge fairly. */
struct amount {
	uint64_t count;
	uint64_t weight;
};

static inline void amount_add(struct amount *sum, struct amount more)
{
	sum->count += more.count;
	sum->weight += more.weight;
}
