/* Hashes under a seed drawn once per process, so that input cannot be made to collide. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Wide enough to stand for the bytes themselves. */
struct digest {
	uint64_t low, high;
};

uint64_t hash_bytes(const void *bytes, size_t size);
struct digest hash_digest(const void *bytes, size_t size);
