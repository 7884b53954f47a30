/* From time options to a window. */
#pragma once

#include "base/error.h"
#include "store/reader.h"

/* Times are kept as typed, since "10m" moves on while a command watches. NULL or 0: not given. */
struct window_options {
	const char *since;
	const char *until;
	const char *at;
	int64_t for_ms;
	int64_t default_ms; /* With no option, this much of the newest; 0 is everything. */
};

bool window_is_given(const struct window_options *options);
/* @span is what the stores hold, and is zeroed if that is nothing. Errors are usage errors. */
struct error *window_settle(const struct window_options *options, struct window span,
			    int64_t now_ms, struct window *out);
