/* Chooses which segments to thin so that a store meets its size limit, and thins them in turn. */
#pragma once

#include "store/thinner.h"

/* Zeroed is idle. */
struct thinning {
	struct thinner *thinner; /* NULL unless a segment is being thinned. */
	uint64_t sequence;       /* Those before this one are thinned, or cannot be. */
	bool is_failing;
};

/* Starts on the oldest segment that may be thinned, if there is one. */
void thinning_start(struct thinning *thinning, struct catalog *catalog, uint64_t keep_bytes);
/* Works for a moment. False after a failure, which it logs: the segment is then as it was. */
bool thinning_continue(struct thinning *thinning);
void thinning_release(struct thinning *thinning);
