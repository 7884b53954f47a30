#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "query/moment.h"

/* Rules written out, so that no zone database is needed. In 2026: 29 March and 25 October. */
#define BERLIN "CET-1CEST,M3.5.0,M10.5.0/3"
/* Its clocks go forward at midnight, in 2026 on 8 March. */
#define HAVANA "CST5CDT,M3.2.0/0,M11.1.0/1"

static int64_t now;

static void set_clock(const char *zone, const char *moment)
{
	setenv("TZ", zone, 1);
	tzset();
	assert_null(moment_parse(moment, 0, &now));
}

static void assert_means(const char *text, const char *expected)
{
	int64_t moment;
	struct error *err = moment_parse(text, now, &moment);

	if (err)
		fail_msg("%s", error_message(err));
	assert_string_equal(moment_format_utc(moment).text, expected);
}

static void assert_refused(const char *text, const char *cause)
{
	int64_t moment;
	AUTO(error_release) struct error *err = moment_parse(text, now, &moment);

	if (!err || !strstr(error_message(err), cause))
		fail_msg("'%s' gave: %s", text, err ? error_message(err) : "no error");
}

static void test_every_spelling(void **state)
{
	static const char *const cases[][2] = {
		{ "now", "2026-12-25T09:00:00Z" },
		{ "10m", "2026-12-25T08:50:00Z" },
		{ "-10m", "2026-12-25T08:50:00Z" },
		{ "10 min ago", "2026-12-25T08:50:00Z" },
		{ "1.5h", "2026-12-25T07:30:00Z" },
		{ "1h30m", "2026-12-25T07:30:00Z" },
		{ "2 days ago", "2026-12-23T09:00:00Z" },
		{ "today", "2026-12-24T23:00:00Z" },
		{ "Yesterday", "2026-12-23T23:00:00Z" },
		{ "yesterday 14:05", "2026-12-24T13:05:00Z" },
		{ "02:47", "2026-12-25T01:47:00Z" },
		{ "2:47:05", "2026-12-25T01:47:05Z" },
		{ "10:00", "2026-12-25T09:00:00Z" },
		{ "10:01", "2026-12-24T09:01:00Z" },
		{ "09:30 UTC", "2026-12-24T09:30:00Z" },
		{ "2026-12-25", "2026-12-24T23:00:00Z" },
		{ "2026/12/25 02:47", "2026-12-25T01:47:00Z" },
		{ "2026-07-01 02:47:05", "2026-07-01T00:47:05Z" },
		{ "2026-12-25T02:47:05Z", "2026-12-25T02:47:05Z" },
		{ "2026-12-25t02:47:05.123456z", "2026-12-25T02:47:05.123Z" },
		{ "2026-12-25T02:47:05-05:30", "2026-12-25T08:17:05Z" },
		{ "2026-12-25 02:47 +0900", "2026-12-24T17:47:00Z" },
		{ "2026-12-25 02:47:00 CET", "2026-12-25T01:47:00Z" },
		{ "2028-02-29", "2028-02-28T23:00:00Z" },
		{ "@1798166820", "2026-12-25T02:47:00Z" },
		{ "@1798166820.25", "2026-12-25T02:47:00.250Z" },
		{ "@0", "1970-01-01T00:00:00Z" },
	};

	set_clock(BERLIN, "2026-12-25T09:00:00Z");
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_means(cases[i][0], cases[i][1]);
}

static void test_bad_times_are_refused_with_the_cause(void **state)
{
	static const char *const nonsense[] = {
		"",
		"-",
		"soon",
		"25:00",
		"02:60",
		"02:4",
		"02:47pm",
		"@",
		"@12x",
		"10 parsecs",
		" ago",
		"todays",
		"2026-12",
		"2026-12-2502:47",
		"2026-12-25T",
		"2026-12-25 02:47 +25",
		"2026-12-25 02:47 PST",
		":",
	};

	set_clock(BERLIN, "2026-12-25T09:00:00Z");
	for (size_t i = 0; i < COUNT_OF(nonsense); i++)
		assert_refused(nonsense[i], "is not a time");
	assert_refused("01/02/2026", "day and month");
	assert_refused("01.02.2026 10:00", "day and month");
	assert_refused("26-01-02", "day and month");
	assert_refused("2026-02-29", "not in the calendar");
	assert_refused("2026-25-12", "not in the calendar");
	assert_refused("1798166820", "@1798166820");
	assert_refused("@1798166820000", "in seconds");
}

static void test_clocks_going_forward(void **state)
{
	set_clock(BERLIN, "2026-03-29T10:00:00Z");
	assert_means("2026-03-29 01:59:59", "2026-03-29T00:59:59Z");
	assert_refused("2026-03-29 02:30", "skipped it, going from CET to CEST");
	assert_means("2026-03-29 03:00", "2026-03-29T01:00:00Z");
	assert_means("2026-03-29 02:30 CET", "2026-03-29T01:30:00Z");
	assert_means("02:30", "2026-03-28T01:30:00Z");
	assert_means("today", "2026-03-28T23:00:00Z");
	assert_means("1d", "2026-03-28T10:00:00Z");

	set_clock(HAVANA, "2026-03-08T15:00:00Z");
	assert_means("today", "2026-03-08T05:00:00Z");
}

static void test_clocks_going_back(void **state)
{
	set_clock(BERLIN, "2026-10-25T10:00:00Z");
	assert_refused("2026-10-25 02:30",
		       "'2026-10-25 02:30:00 +0200' or '2026-10-25 02:30:00 +0100'");
	assert_refused("today 02:30", "happened twice");
	assert_means("2026-10-25 02:30:00 +0200", "2026-10-25T00:30:00Z");
	assert_means("2026-10-25 02:30 CET", "2026-10-25T01:30:00Z");
	assert_means("2026-10-25 03:00", "2026-10-25T02:00:00Z");
	assert_means("02:30", "2026-10-25T01:30:00Z");

	set_clock(BERLIN, "2026-10-25T01:10:00Z");
	assert_means("02:30", "2026-10-25T00:30:00Z");

	AUTO(memory_release) char *range = moment_format_range(now - 3600 * MS_PER_SECOND, now);

	assert_string_equal(range, "2026-10-25 02:10:00 CEST to 02:10:00 CET");
}

static void test_what_is_printed_reads_back_all_year(void **state)
{
	set_clock(BERLIN, "2026-01-01T00:00:00Z");
	for (int64_t moment = now; moment < now + 366 * 86400000LL; moment += 1799000) {
		int64_t read;

		assert_null(moment_parse(moment_format(moment, "%F %T %Z").text, now, &read));
		assert_int_equal(read, moment);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_every_spelling),
		cmocka_unit_test(test_bad_times_are_refused_with_the_cause),
		cmocka_unit_test(test_clocks_going_forward),
		cmocka_unit_test(test_clocks_going_back),
		cmocka_unit_test(test_what_is_printed_reads_back_all_year),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
