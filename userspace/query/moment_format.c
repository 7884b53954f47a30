#include <inttypes.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "query/moment.h"

int64_t moment_floor(int64_t moment, int64_t step)
{
	return moment - (moment % step + step) % step;
}

int64_t moment_round_step(int64_t length, int64_t count, int64_t shortest)
{
	static const int64_t tenths[] = { 2,     5,     10,     20,     50,    100,  150,
					  300,   600,   1200,   3000,   6000,  9000, 18000,
					  36000, 72000, 108000, 216000, 432000 };
	const int64_t tenth = MS_PER_SECOND / 10, day = 86400 * MS_PER_SECOND;
	int64_t least = MAX(shortest, (length + count - 1) / count);

	for (size_t i = 0; i < COUNT_OF(tenths); i++) {
		if (tenths[i] * tenth >= least)
			return tenths[i] * tenth;
	}
	return (least + day - 1) / day * day;
}

static time_t whole_seconds(int64_t moment)
{
	return moment / MS_PER_SECOND - (moment % MS_PER_SECOND < 0);
}

static struct tm local_fields(int64_t moment)
{
	time_t seconds = whole_seconds(moment);
	struct tm fields = { 0 };

	localtime_r(&seconds, &fields);
	return fields;
}

int64_t moment_zone_offset(int64_t moment)
{
	return local_fields(moment).tm_gmtoff * MS_PER_SECOND;
}

struct moment_text moment_format(int64_t moment, const char *format)
{
	struct tm fields = local_fields(moment);
	struct moment_text out = { "" };

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
	strftime(out.text, sizeof(out.text), format, &fields);
#pragma GCC diagnostic pop
	return out;
}

struct moment_text moment_format_utc(int64_t moment)
{
	time_t seconds = whole_seconds(moment);
	int fraction = (int)((moment % MS_PER_SECOND + MS_PER_SECOND) % MS_PER_SECOND);
	struct tm fields = { 0 };
	struct moment_text out;

	gmtime_r(&seconds, &fields);

	size_t length = strftime(out.text, sizeof(out.text), "%FT%T", &fields);

	if (fraction)
		snprintf(out.text + length, sizeof(out.text) - length, ".%03dZ", fraction);
	else
		snprintf(out.text + length, sizeof(out.text) - length, "Z");
	return out;
}

struct moment_text moment_format_duration(int64_t length_ms)
{
	static const struct {
		int64_t seconds;
		char letter;
	} units[] = { { 86400, 'd' }, { 3600, 'h' }, { 60, 'm' }, { 1, 's' } };
	struct moment_text out = { "" };
	int64_t seconds = length_ms / MS_PER_SECOND;

	if (!seconds) {
		snprintf(out.text, sizeof(out.text), "%" PRId64 "ms", length_ms);
		return out;
	}
	if (seconds < 60) {
		snprintf(out.text, sizeof(out.text), "%.3gs", (double)length_ms / MS_PER_SECOND);
		return out;
	}
	for (size_t i = 0, used = 0; i < COUNT_OF(units); seconds %= units[i++].seconds) {
		if (seconds >= units[i].seconds)
			used += snprintf(out.text + used, sizeof(out.text) - used, "%" PRId64 "%c",
					 seconds / units[i].seconds, units[i].letter);
	}
	return out;
}

char *moment_format_range(int64_t since, int64_t until)
{
	bool same_zone = moment_zone_offset(since) == moment_zone_offset(until);
	bool same_day = !strcmp(moment_format(since, "%F").text, moment_format(until, "%F").text);

	return string_format("%s to %s",
			     moment_format(since, same_zone ? "%F %T" : "%F %T %Z").text,
			     moment_format(until, same_day ? "%T %Z" : "%F %T %Z").text);
}
