#include "runtimes/common/target.h"

#include <string.h>
#include <sys/param.h>

bool target_read(struct target *target, uint64_t address, void *out, size_t size)
{
	size_t cost = MAX(size, TARGET_READ_COST);
	bool is_allowed = cost <= target->budget;

	target->was_read = true;
	target->budget -= MIN(cost, target->budget);
	if (is_allowed && target->read(target->context, address, out, size))
		return true;
	target->has_failed = true;
	memset(out, 0, size);
	return false;
}

#define DEFINE_INTEGER(bits)                                                   \
	uint##bits##_t target_u##bits(struct target *target, uint64_t address) \
	{                                                                      \
		uint##bits##_t value;                                          \
                                                                               \
		target_read(target, address, &value, sizeof(value));           \
		return value;                                                  \
	}

DEFINE_INTEGER(8)
DEFINE_INTEGER(16)
DEFINE_INTEGER(32)
DEFINE_INTEGER(64)

bool target_string(struct target *target, uint64_t address, char *out, size_t size)
{
	/* In aligned pieces, since the string may end just before memory does. */
	for (size_t done = 0, piece; done < size; done += piece) {
		piece = MIN(size - done, TARGET_READ_COST - (address + done) % TARGET_READ_COST);
		if (!target_read(target, address + done, out + done, piece))
			return false;
		if (memchr(out + done, 0, piece))
			return true;
	}
	return false;
}
