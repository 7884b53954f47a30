/* What the store's cmocka programs share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glob.h>
#include <string.h>

#include "store_fixture.h"

#define assert_ok(call)                                         \
	do {                                                    \
		struct error *failure = (call);                 \
		if (failure)                                    \
			fail_msg("%s", error_message(failure)); \
	} while (0)

static inline void assert_fails_with(struct error *err, const char *text)
{
	assert_non_null(err);
	if (!strstr(error_message(err), text))
		fail_msg("'%s' lacks '%s'", error_message(err), text);
	error_free(err);
}

static inline struct store_writer *open_writer(const char *path, struct store_limits limits)
{
	struct store_writer *writer = NULL;

	assert_ok(store_writer_open(path, &made_stream, &limits, &writer));
	return writer;
}

/* One run of a writer, which leaves one sealed segment. */
static inline void record_run(const char *path, struct maker *maker, int flushes, uint32_t count)
{
	struct store_writer *writer = open_writer(path, (struct store_limits){ 0 });

	while (flushes--)
		assert_ok(maker_flush(maker, writer, count));
	assert_ok(store_writer_close(writer));
}

static inline void assert_store_holds(const char *path, struct reading *expected)
{
	AUTO(reading_release) struct reading found = { 0 };

	assert_ok(reading_scan(path, WINDOW_ALL, STORE_EACH_SAMPLE, &found));
	reading_sort(expected);
	assert_int_equal(found.lines.count, expected->lines.count);
	assert_true(reading_equals(&found, expected));
}

static inline struct store_summary summary_of(const char *path)
{
	AUTO(store_release) struct store *store = NULL;

	assert_ok(store_open(path, &store));
	return *store_summary(store);
}

static inline struct store_counts counts_of(const char *path)
{
	AUTO(store_release) struct store *store = NULL;
	struct store_counts counts = { 0 };

	assert_ok(store_open(path, &store) ?: store_count(store, &counts));
	return counts;
}

/* The files in @path that match @pattern. The caller frees them with globfree(). */
static inline glob_t find_files(const char *path, const char *pattern)
{
	AUTO(memory_release) char *whole = string_format("%s/%s", path, pattern);
	glob_t found = { 0 };

	glob(whole, 0, NULL, &found);
	return found;
}

static inline size_t count_files(const char *path, const char *pattern)
{
	AUTO(globfree) glob_t found = find_files(path, pattern);

	return found.gl_pathc;
}
