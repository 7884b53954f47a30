#include "base/quantity.h"

#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <string.h>

struct unit {
	const char *spellings; /* Each between bars. */
	double factor;
};

static const struct unit time_units[] = {
	{ "|ms|msec|", 1 },
	{ "||s|sec|secs|second|seconds|", 1e3 },
	{ "|m|min|mins|minute|minutes|", 60e3 },
	{ "|h|hr|hrs|hour|hours|", 3600e3 },
	{ "|d|day|days|", 86400e3 },
	{ "|w|week|weeks|", 604800e3 },
	{ NULL },
};

static const struct unit size_units[] = {
	{ "||b|", 1 },
	{ "|k|kb|kib|", 0x1p10 },
	{ "|m|mb|mib|", 0x1p20 },
	{ "|g|gb|gib|", 0x1p30 },
	{ "|t|tb|tib|", 0x1p40 },
	{ NULL },
};

/* Adds up terms of a number and a unit. Only a lone term may leave its unit out. */
static bool parse_terms(const char *text, const struct unit *units, int64_t *out)
{
	double sum = 0;

	for (bool first = true; first || *text; first = false) {
		const struct unit *unit = units;
		char spelling[16], *end;
		double number = strtod(text, &end);

		if (end == text || end != text + strspn(text, "0123456789."))
			return false;
		text = end + strspn(end, " ");

		size_t length = strcspn(text, " 0123456789");

		if (length > sizeof(spelling) - 3 || (!length && (!first || *text)))
			return false;
		snprintf(spelling, sizeof(spelling), "|%.*s|", (int)length, text);
		while (unit->spellings && !strcasestr(unit->spellings, spelling))
			unit++;
		if (!unit->spellings)
			return false;
		sum += number * unit->factor;
		text += length + strspn(text + length, " ");
	}
	if (sum >= 0x1p53)
		return false;
	*out = (int64_t)(sum + 0.5);
	return true;
}

struct error *quantity_parse_integer(const char *text, int64_t least, int64_t most, int64_t *out)
{
	char *end;

	errno = 0;
	int64_t value = strtoll(text, &end, 10);

	if (errno || end == text || *end || value < least || value > most)
		return error_usage("'%s' is not a whole number from %" PRId64 " to %" PRId64, text,
				   least, most);
	*out = value;
	return NULL;
}

struct error *quantity_parse_duration(const char *text, int64_t *milliseconds)
{
	if (!parse_terms(text, time_units, milliseconds))
		return error_usage("'%s' is not a duration; write it like 30s, 10m, 1h30m or 14d",
				   text);
	return NULL;
}

struct error *quantity_parse_size(const char *text, int64_t *bytes)
{
	if (!parse_terms(text, size_units, bytes))
		return error_usage("'%s' is not a size; write it like 512K, 64M or 4G", text);
	return NULL;
}
