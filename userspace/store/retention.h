/* Removes the oldest segments, and their late names, to keep a store within its limits. */
#pragma once

#include "store/catalog.h"
#include "store/writer.h"

/* What the last look at the directory found, so that most flushes need none. Zeroed is stale. */
struct retention {
	bool is_current;
	bool has_candidate;     /* There is a segment besides the newest, which always stays. */
	uint64_t oldest_age_ms; /* The store's age when the oldest segment ended. */
	uint64_t bytes;         /* The writer adds what it writes. */
	int64_t slack_bytes;    /* The disk gives whole blocks, so the files take this much more. */
};

struct error *retention_apply(struct retention *retention, struct catalog *catalog,
			      const struct store_limits *limits, uint64_t age_ms);
