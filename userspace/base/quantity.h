/* Numbers as people type them, in flags and in configuration. Errors are usage errors. */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct error *quantity_parse_integer(const char *text, int64_t least, int64_t most, int64_t *out);
/* "90" (seconds), "1.5s", "250ms", "10 min", "1h30m", "14 days", "2w". */
struct error *quantity_parse_duration(const char *text, int64_t *milliseconds);
/* "4096", "512K", "64MB", "4 GiB". Every unit is a power of 1024. */
struct error *quantity_parse_size(const char *text, int64_t *bytes);
