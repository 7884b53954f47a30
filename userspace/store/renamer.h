/* Applies late names to the samples of one segment. */
#pragma once

#include "profile/profile.h"
#include "profile/sample.h"
#include "store/catalog.h"

struct renamer;

/* NULL if no late name in @window fits a frame of @profile, which must outlive it. */
struct renamer *renamer_create(const struct catalog *catalog, struct profile *profile,
			       struct window window);
/*
 * Likewise, while it and @profile stay within @most_bytes. Returns whether every name was read and
 * had room.
 */
bool renamer_create_within(const struct catalog *catalog, struct profile *profile,
			   struct window window, size_t most_bytes, struct renamer **out);
void renamer_destroy(struct renamer *renamer);
DEFINE_RELEASE(renamer, renamer_destroy)

/* Gives each sample its stack as named at its time, adding to the profile what is new. */
void renamer_apply(struct renamer *renamer, struct sample *samples, size_t count);

/* Likewise, for one stack. */
uint32_t renamer_stack_at(struct renamer *renamer, uint32_t stack, int64_t time_ms);

/* The process whose late names could name @function, or 0. */
uint64_t renamer_awaited_process(const struct profile *profile, uint32_t function);
