#include "base/hash.h"

#include <stdlib.h>
#include <xxhash.h>

static uint64_t seed(void)
{
	static uint64_t value;

	if (!value)
		arc4random_buf(&value, sizeof(value));
	return value;
}

uint64_t hash_bytes(const void *bytes, size_t size)
{
	return XXH3_64bits_withSeed(bytes, size, seed());
}

struct digest hash_digest(const void *bytes, size_t size)
{
	XXH128_hash_t hash = XXH3_128bits_withSeed(bytes, size, seed());

	return (struct digest){ hash.low64, hash.high64 };
}
