/* From time options to a window. */
#pragma once

#include <argp.h>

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

enum {
	OPTION_SINCE = 0x1200,
	OPTION_UNTIL,
	OPTION_AT,
	OPTION_FOR,
};

/* Entries for a list of struct argp_option. */
/* clang-format off */
#define WINDOW_OPTIONS \
	{ "since", OPTION_SINCE, "TIME", 0, \
	  "Start here: 10m, '10 min ago', 02:47, today, yesterday, '2026-12-25 02:47', RFC 3339 " \
	  "or @EPOCH" }, \
	{ "until", OPTION_UNTIL, "TIME", 0, "End just before this" }, \
	{ "at", OPTION_AT, "TIME", 0, "Centre the window on this" }, \
	{ "for", OPTION_FOR, "DURATION", 0, \
	  "The window's length, such as 30s or 1h (default with --at: 2m)" }
/* clang-format on */

/* Returns what an argp parser would. */
error_t window_options_parse(struct window_options *options, int key, const char *argument);
bool window_is_given(const struct window_options *options);
/* @span is what the stores hold, and is zeroed if that is nothing. Errors are usage errors. */
struct error *window_settle(const struct window_options *options, struct window span,
			    int64_t now_ms, struct window *out);
