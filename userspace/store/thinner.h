/* Rewrites one sealed segment as totals by minute, in steps short enough to go between flushes. */
#pragma once

#include "store/catalog.h"

enum thinner_state {
	THINNER_WORKING,
	THINNER_DONE,
	THINNER_DECLINED, /* It is damaged, too large, has expired, or would not shrink. */
};

struct thinner;

/*
 * @catalog must be locked, and stay open for as long as the thinner is there. Leaves *out alone if
 * @file is thinned already, or lacks its opening or its seal.
 */
struct error *thinner_create(struct catalog *catalog, struct store_file file, struct thinner **out);
/* Until a step gives THINNER_DONE, the original is untouched and this leaves no trace. */
void thinner_destroy(struct thinner *thinner);
DEFINE_RELEASE(thinner, thinner_destroy)

/* Takes one block of the original. Call it while it gives THINNER_WORKING and no error. */
struct error *thinner_step(struct thinner *thinner, enum thinner_state *state);
