/* The ways in which a flame graph page's bars group threads: by rank, host, process and so on. */
#pragma once

#include <jansson.h>

#include "profile/profile.h"

/*
 * Returns an array of {"title", "names", "of"}, the most telling grouping first. "of" has an index
 * into "names" for each thread of @profile, then for each of @baseline, which may be NULL.
 */
json_t *flame_groups_describe(const struct profile *profile, const struct profile *baseline);
