/* HotSpot compresses scopes and line tables with Pack200's UNSIGNED5 coding. */
#pragma once

#include "runtimes/common/target.h"
#include "runtimes/hotspot/layout.h"

/* Reads the number at *address, and moves past it. */
static inline uint32_t hotspot_read_number(struct target *target, uint64_t *address)
{
	enum {
		MOST_BYTES = 5,
		BITS = 6,
		FIRST_CONTINUING = 256 - (1 << BITS),
		FIRST_WITHOUT_ZERO = 20, /* From this release on, no byte of a number is 0. */
	};
	const struct hotspot_layout *layout = target->layout;
	uint32_t least = layout->release >= FIRST_WITHOUT_ZERO, sum = 0;

	for (int i = 0; i < MOST_BYTES; i++) {
		uint8_t byte = target_u8(target, (*address)++);

		sum += (byte - least) << BITS * i;
		if (byte < FIRST_CONTINUING)
			break;
	}
	return sum;
}

/* The sign is in the lowest bit. The result is in two's complement. */
static inline uint32_t hotspot_read_signed(struct target *target, uint64_t *address)
{
	uint32_t number = hotspot_read_number(target, address);

	return number >> 1 ^ -(number & 1);
}
