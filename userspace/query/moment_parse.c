/*
 * A "reading" is what a clock on the wall shows, counted as if it were UTC. Across a change of
 * daylight saving, one reading stands for no moment or for two, which mktime() would hide.
 */
#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "query/moment.h"

#define MS_PER_MINUTE (60 * MS_PER_SECOND)
#define MS_PER_DAY (86400 * MS_PER_SECOND)
#define LAST_SECOND INT64_C(253402300799) /* Of the year 9999. */
#define DIGITS "0123456789"

struct zone {
	bool is_named;
	int64_t offset;
};

static struct error *not_a_time(const char *text)
{
	return error_usage("'%s' is not a time; write it like 10m, '10 min ago', 02:47, yesterday, "
			   "'2026-12-25 02:47', 2026-12-25T02:47:00Z or @1798166820",
			   text);
}

static bool take_word(const char **at, const char *word)
{
	if (strncasecmp(*at, word, strlen(word)) != 0)
		return false;
	*at += strlen(word);
	return true;
}

static bool take_number(const char **at, size_t fewest, size_t most, int64_t limit, int64_t *out)
{
	size_t length = 0;

	for (*out = 0; length < most && isdigit((unsigned char)**at); length++)
		*out = *out * 10 + (*(*at)++ - '0');
	return length >= fewest && *out <= limit;
}

/* Digits past the millisecond are dropped, as they are from the times of samples. */
static int64_t take_fraction(const char **at)
{
	int64_t fraction = 0;

	if (**at != '.' && **at != ',')
		return 0;
	(*at)++;
	for (int64_t scale = 100; isdigit((unsigned char)**at); scale /= 10)
		fraction += scale * (*(*at)++ - '0');
	return fraction;
}

static bool take_clock(const char **at, int64_t *out)
{
	int64_t hour, minute, second = 0;

	if (!take_number(at, 1, 2, 23, &hour) || !take_word(at, ":") ||
	    !take_number(at, 2, 2, 59, &minute))
		return false;

	bool has_seconds = take_word(at, ":");

	if (has_seconds && !take_number(at, 2, 2, 60, &second))
		return false;
	*out = ((hour * 60 + minute) * 60 + second) * MS_PER_SECOND +
	       (has_seconds ? take_fraction(at) : 0);
	return true;
}

/* What is left of the text must be nothing, or a zone. @near is any moment of that day. */
static bool parse_zone(const char *at, int64_t near, struct zone *out)
{
	int64_t hours, minutes = 0;

	at += strspn(at, " ");
	*out = (struct zone){ .is_named = *at };
	/* The local zone's own abbreviations, such as CET and CEST, as results print them. */
	for (int64_t days = -180; *at && days <= 180; days += 90) {
		if (!strcasecmp(at, moment_format(near + days * MS_PER_DAY, "%Z").text)) {
			out->offset = moment_zone_offset(near + days * MS_PER_DAY);
			return true;
		}
	}
	if (!*at || !strcasecmp(at, "Z") || !strcasecmp(at, "UTC") || !strcasecmp(at, "GMT"))
		return true;

	int sign = take_word(&at, "-") ? -1 : take_word(&at, "+");

	if (!sign || !take_number(&at, 2, 2, 23, &hours))
		return false;
	if ((take_word(&at, ":") || *at) && !take_number(&at, 2, 2, 59, &minutes))
		return false;
	out->offset = sign * (hours * 60 + minutes) * MS_PER_MINUTE;
	return !*at;
}

/* Returns how many moments have @reading, in order. If none, out[0] is where it would have been. */
static int find_moments(int64_t reading, struct zone zone, int64_t out[2])
{
	int64_t before = zone.is_named ? zone.offset : moment_zone_offset(reading - MS_PER_DAY);
	int64_t after = zone.is_named ? zone.offset : moment_zone_offset(reading + MS_PER_DAY);
	int count = 0;

	out[0] = reading - before;
	if (zone.is_named || moment_zone_offset(out[0]) == before)
		count++;
	if (after != before && moment_zone_offset(reading - after) == after)
		out[count++] = reading - after;
	return count;
}

static int64_t today(int64_t now, struct zone zone)
{
	return moment_floor(now + (zone.is_named ? zone.offset : moment_zone_offset(now)),
			    MS_PER_DAY);
}

static struct error *parse_latest_clock(const char *text, int64_t now, int64_t *out)
{
	const char *at = text;
	int64_t clock, moments[2];
	struct zone zone;

	if (!take_clock(&at, &clock) || !parse_zone(at, now, &zone))
		return not_a_time(text);
	for (int64_t day = today(now, zone);; day -= MS_PER_DAY) {
		for (int i = find_moments(day + clock, zone, moments); i--;) {
			*out = moments[i];
			if (*out <= now)
				return NULL;
		}
	}
}

/* @at is what follows the day in @text: an optional clock and an optional zone. */
static struct error *parse_within_day(const char *text, const char *at, int64_t day, int64_t *out)
{
	int64_t clock = 0, moments[2];
	struct zone zone;

	at += strspn(at, " ");

	bool has_clock = take_word(&at, "T") || isdigit((unsigned char)*at);

	if ((has_clock && !take_clock(&at, &clock)) || !parse_zone(at, day, &zone))
		return not_a_time(text);

	int count = find_moments(day + clock, zone, moments);

	if (has_clock && count == 0)
		return error_usage(
			"'%s' never happened here: the clocks skipped it, going from %s to "
			"%s; give another time, or name a zone",
			text, moment_format(moments[0] - MS_PER_DAY, "%Z").text,
			moment_format(moments[0], "%Z").text);
	if (has_clock && count == 2)
		return error_usage("'%s' is ambiguous: it happened twice, as the clocks went back; "
				   "write '%s' or '%s'",
				   text, moment_format(moments[0], "%F %T %z").text,
				   moment_format(moments[1], "%F %T %z").text);
	*out = moments[0];
	return NULL;
}

static struct error *parse_date(const char *text, int64_t *out)
{
	const char *at = text;
	int64_t year, month, day;

	if (strspn(text, DIGITS) != 4)
		return error_usage(
			"'%s' is ambiguous: day and month could be either way round; put "
			"the year first, as in 2026-12-25",
			text);
	if (!take_number(&at, 4, 4, 9999, &year) || !(take_word(&at, "-") || take_word(&at, "/")) ||
	    !take_number(&at, 1, 2, 99, &month) || !(take_word(&at, "-") || take_word(&at, "/")) ||
	    !take_number(&at, 1, 2, 99, &day) || isdigit((unsigned char)*at))
		return not_a_time(text);

	struct tm fields = { .tm_year = (int)year - 1900,
			     .tm_mon = (int)month - 1,
			     .tm_mday = (int)day };
	int64_t midnight = timegm(&fields) * MS_PER_SECOND;

	if (fields.tm_mon != month - 1 || fields.tm_mday != day)
		return error_usage("'%s' is not in the calendar; the order is year, month, day",
				   text);
	return parse_within_day(text, at, midnight, out);
}

static struct error *parse_epoch(const char *text, int64_t *out)
{
	const char *at = text + 1;
	int64_t seconds;

	if (!take_number(&at, 1, 18, INT64_MAX, &seconds))
		return not_a_time(text);
	if (seconds > LAST_SECOND)
		return error_usage("'%s' is after the year 9999; give the epoch in seconds", text);
	*out = seconds * MS_PER_SECOND + take_fraction(&at);
	return *at ? not_a_time(text) : NULL;
}

static struct error *parse_ago(const char *text, int64_t now, int64_t *out)
{
	AUTO(memory_release) char *amount = string_copy(text + (text[0] == '-'));
	size_t length = strlen(amount);
	int64_t duration;

	if (length > 4 && !strcasecmp(amount + length - 4, " ago"))
		amount[length - 4] = '\0';
	if (amount[0] && !amount[strspn(amount, DIGITS)])
		return error_usage(
			"'%s' is ambiguous without a unit; write %ss for seconds ago, or "
			"@%s for seconds since 1970",
			text, amount, amount);

	AUTO(error_release) struct error *err = quantity_parse_duration(amount, &duration);

	if (err)
		return not_a_time(text);
	*out = now - duration;
	return NULL;
}

/* Digits, a separator and digits, but not a decimal number such as the one in "1.5h". */
static bool starts_with_date(const char *text)
{
	const char *separator = text + strspn(text, DIGITS);

	if (separator == text || !*separator || !strchr("-/.", *separator))
		return false;

	char next = separator[1 + strspn(separator + 1, DIGITS)];

	return *separator != '.' || next == '.' || !next;
}

struct error *moment_parse(const char *text, int64_t now_ms, int64_t *out)
{
	const char *at = text;
	int64_t day = today(now_ms, (struct zone){ 0 });

	*out = now_ms;
	if (!strcasecmp(text, "now"))
		return NULL;
	if (take_word(&at, "today"))
		return parse_within_day(text, at, day, out);
	if (take_word(&at, "yesterday"))
		return parse_within_day(text, at, day - MS_PER_DAY, out);
	if (text[0] == '@')
		return parse_epoch(text, out);
	if (text[strspn(text, DIGITS)] == ':')
		return parse_latest_clock(text, now_ms, out);
	if (starts_with_date(text))
		return parse_date(text, out);
	return parse_ago(text, now_ms, out);
}
