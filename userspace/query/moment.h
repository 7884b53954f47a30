/* Points in time as people type and read them. All are in milliseconds since the Unix epoch. */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct moment_text {
	char text[64];
};

/*
 * "now", "10m", "-10m", "10 min ago", "today", "yesterday 02:47", "02:47" (its latest past
 * occurrence), "2026-12-25 02:47:05", RFC 3339 or "@1798166820.5". Local time, unless it names a
 * zone. Errors are usage errors.
 */
struct error *moment_parse(const char *text, int64_t now_ms, int64_t *out);

/* In local time, by a format of strftime(). */
struct moment_text moment_format(int64_t moment, const char *format);
/* RFC 3339, with a fraction only if there is one. */
struct moment_text moment_format_utc(int64_t moment);
/* "2026-12-25 02:46:00 to 02:48:00 CET". The caller frees it. */
char *moment_format_range(int64_t since, int64_t until);
/* "60ms", "54.2s", "10m" or "1d2h30m": as a duration is typed. */
struct moment_text moment_format_duration(int64_t length_ms);
/* What local clocks are ahead of UTC at @moment. */
int64_t moment_zone_offset(int64_t moment);
/* The greatest multiple of @step that is not after @moment. */
int64_t moment_floor(int64_t moment, int64_t step);
/* The shortest round step, of at least @shortest, of which @count cover @length. */
int64_t moment_round_step(int64_t length, int64_t count, int64_t shortest);
