#include <fcntl.h>
#include <sys/stat.h>

#include "store/bulk.h"
#include "store_checks.h"

static void every_field_comes_back_live_and_sealed(void **state)
{
	for (uint32_t seed = 1; seed <= 8; seed++) {
		AUTO(scratch_release) char *path = scratch_create();
		AUTO(maker_release) struct maker maker = { seed, 1u << (2 * seed), MADE_START_MS };
		struct store_writer *writer = open_writer(path, (struct store_limits){ 0 });

		for (int flush = 0; flush < 5; flush++)
			assert_ok(maker_flush(&maker, writer,
					      flush == 2 ? 0 : maker_random(&maker, 400)));
		assert_store_holds(path, &maker.made);
		assert_true(summary_of(path).has_writer);
		assert_ok(store_writer_close(writer));
		record_run(path, &maker, 2, 50);
		assert_store_holds(path, &maker.made);

		struct store_summary summary = summary_of(path);

		assert_false(summary.has_writer);
		assert_int_equal(summary.segments, 2);
		assert_int_equal(summary.span.since_ms, MADE_START_MS);
		assert_int_equal(summary.span.until_ms, maker.now_ms);
		assert_int_equal(summary.expired_until_ms, 0);
	}
}

static void adjacent_windows_add_up_exactly(void **state)
{
	AUTO(scratch_release) char *path = scratch_create();
	AUTO(maker_release) struct maker maker = { 1, 10, MADE_START_MS };

	for (int run = 0; run < 3; run++)
		record_run(path, &maker, 3, 300);
	reading_sort(&maker.made);
	for (int round = 0; round < 10; round++) {
		AUTO(reading_release) struct reading each = { 0 };
		AUTO(reading_release) struct reading totals = { 0 };

		for (struct window window = { 0, MADE_START_MS }; window.since_ms < maker.now_ms;) {
			assert_ok(reading_scan(path, window, STORE_EACH_SAMPLE, &each));
			assert_ok(reading_scan(path, window, STORE_TOTALS, &totals));
			window.since_ms = window.until_ms;
			window.until_ms +=
				round ? 37 * maker_random(&maker, 900) : 3 * MADE_FLUSH_MS;
		}
		assert_true(reading_equals(&each, &maker.made));
		assert_int_equal(totals.samples, maker.made.samples);
		assert_int_equal(totals.weight, maker.made.weight);
	}
}

static void batches_make_slices_and_segments(void **state)
{
	AUTO(scratch_release) char *path = scratch_create();
	AUTO(memory_release) char *slice = string_format("%s/slice", path);
	AUTO(maker_release) struct maker maker = { 1, 500, -100 };
	AUTO(fd_release) int fd = open(slice, O_WRONLY | O_CREAT, 0600);

	for (uint32_t count = 0; count <= 10000; count = count * 99 + 1) {
		AUTO(profile_release) struct profile *profile = profile_create();
		AUTO(memory_release)
		struct sample *samples = memory_allocate(count, sizeof(*samples));
		struct store_bulk batch = { profile, &made_stream, samples, count };

		for (uint32_t i = 0; i < count; i++) {
			samples[i] = maker_sample(&maker, profile, i);
			reading_add(&maker.made, profile, &samples[i]);
		}
		assert_ok(store_bulk_export(&batch, fd));
		assert_ok(store_bulk_import(&batch, path));
		assert_store_holds(slice, &maker.made);
		assert_store_holds(path, &maker.made);
	}
	assert_true(summary_of(slice).is_single_file);
}

static void a_failed_import_leaves_no_trace(void **state)
{
	AUTO(scratch_release) char *path = scratch_create();
	AUTO(memory_release) char *inner = string_format("%s/store", path);
	AUTO(profile_release) struct profile *profile = profile_create();
	struct store_bulk batch = { profile, &made_stream, &(struct sample){ INT64_MAX, 1, 1 }, 1 };

	assert_fails_with(store_bulk_import(&batch, inner), "years from 1970");
	assert_int_equal(count_files(path, "*"), 0);
}

static void wrong_paths_and_a_second_writer_get_a_remedy(void **state)
{
	AUTO(scratch_release) char *path = scratch_create();
	AUTO(memory_release) char *missing = string_format("%s/no/store", path);
	const struct store_limits limits = { 0 };
	struct store_writer *second;
	struct store *store;

	assert_fails_with(store_open(missing, &store),
			  "No such file or directory; start stacklogd");
	assert_fails_with(store_open(path, &store), "is not a stacklog store; give --store");
	assert_fails_with(store_open("/proc/self/status", &store), "is not a stacklog store");
	assert_fails_with(store_open("/dev/null", &store), "is not a stacklog store");
	assert_fails_with(store_writer_open(missing, &made_stream, &limits, &second), "above it");

	struct store_writer *writer = open_writer(path, limits);

	assert_fails_with(store_writer_open(path, &made_stream, &limits, &second),
			  "already has a writer; stop");
	assert_true(summary_of(path).has_writer);
	assert_ok(store_writer_close(writer));
	assert_int_equal(summary_of(path).segments, 0);
}

static void modes_do_not_depend_on_the_umask(void **state)
{
	for (mode_t mask = 0; mask <= 077; mask += 077) {
		AUTO(scratch_release) char *path = scratch_create();
		AUTO(memory_release) char *inner = string_format("%s/store", path);
		AUTO(maker_release) struct maker maker = { 1, 10, MADE_START_MS };
		mode_t usual = umask(mask);
		struct stat status;

		record_run(inner, &maker, 1, 1);
		umask(usual);
		stat(inner, &status);
		assert_int_equal(status.st_mode & 0777, 0750);

		AUTO(globfree) glob_t files = find_files(inner, "*");

		assert_int_equal(files.gl_pathc, 2);
		for (size_t i = 0; i < files.gl_pathc; i++) {
			stat(files.gl_pathv[i], &status);
			assert_int_equal(status.st_mode & 0777, 0640);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_field_comes_back_live_and_sealed),
		cmocka_unit_test(adjacent_windows_add_up_exactly),
		cmocka_unit_test(batches_make_slices_and_segments),
		cmocka_unit_test(a_failed_import_leaves_no_trace),
		cmocka_unit_test(wrong_paths_and_a_second_writer_get_a_remedy),
		cmocka_unit_test(modes_do_not_depend_on_the_umask),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
