/* The limits on labels, which are the same wherever samples enter a store. */
#pragma once

#include "base/error.h"

enum {
	LABELS_GIVEN_MOST = 32,
	/* A longer one is refused if a user gave it, and cut if it was found in a process. */
	LABEL_MOST_BYTES = 4096,
};

/* Checks KEY=VALUE, or a key alone, that would come after @others keys. Errors are usage errors. */
struct error *label_check_limits(const char *label, size_t others);
