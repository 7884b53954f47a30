/* Asks the kernel whether a file is one that the sampler saw, for when stat() cannot tell. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * Whether the sampler would give @id to a process that ran @fd, or that mapped it. @matcher is
 * sampler_file_matcher(). It maps the file, which may hang, so only a helper with one thread asks.
 */
bool file_match(int matcher, int fd, uint64_t id);
