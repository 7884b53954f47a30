/* A writer whose disk stalls, or whose store is taken from under it. */
#include <semaphore.h>

#include "store/catalog.h"
#include "store_checks.h"

struct gate {
	sem_t is_open;
	_Atomic uint64_t lost, failures;
};

/* Holds the writer's thread after its first flush, as a disk that does not answer would. */
static void wait_at_gate(void *context, struct store_outcome outcome)
{
	struct gate *gate = context;

	gate->lost += outcome.lost;
	gate->failures += !!outcome.err;
	error_free(outcome.err);
	sem_wait(&gate->is_open);
	sem_post(&gate->is_open);
}

static void flush_through_stall(const char *path, struct maker *maker, int flushes,
				struct gate *gate)
{
	struct store_writer *writer =
		open_writer(path, (struct store_limits){ .keep_bytes = 1 << 21 });

	sem_init(&gate->is_open, 0, 0);
	assert_ok(store_writer_start_thread(writer, wait_at_gate, gate));
	while (flushes--)
		assert_ok(maker_flush(maker, writer, 3));
	sem_post(&gate->is_open);
	assert_ok(store_writer_close(writer));
}

static void a_short_stall_loses_nothing(void **state)
{
	AUTO(scratch_release) char *path = scratch_create();
	AUTO(maker_release)
	struct maker maker = { .seed = 1, .variety = 500, .now_ms = MADE_START_MS };
	struct gate gate = { 0 };

	flush_through_stall(path, &maker, 50, &gate);
	assert_int_equal(gate.failures, 0);
	assert_store_holds(path, &maker.made);
}

static void what_overflows_the_queue_is_counted(void **state)
{
	AUTO(scratch_release) char *path = scratch_create();
	AUTO(maker_release)
	struct maker maker = { .seed = 1, .variety = 500, .now_ms = MADE_START_MS };
	struct gate gate = { 0 };

	flush_through_stall(path, &maker, 3000, &gate);

	struct store_counts counts = counts_of(path);

	assert_in_range(gate.lost, 1, maker.made.samples - 1);
	assert_int_equal(gate.failures, 1);
	assert_int_equal(counts.counters[LOST_WRITE_FAILED], gate.lost);
	assert_int_equal(counts.samples + gate.lost, maker.made.samples);
	assert_int_equal(counts.recorded_ms, 3000 * MADE_FLUSH_MS);
}

static void run_in(const char *path, const char *script)
{
	AUTO(memory_release) char *command = string_format("cd '%s' && %s", path, script);

	assert_int_equal(system(command), 0); // NOLINT(cert-env33-c)
}

static void every_sample_is_stored_or_counted_whatever_is_removed(void **state)
{
	static const char *const scripts[] = {
		"rm -r store",
		"rm -r store && mkdir store",
		"rm store/*",
		"rm store/*.open",
		"truncate -s 0 store/*.open",
		"truncate -s -20 store/*.open",
		"rm -r store && mv copy store",
	};

	for (size_t i = 0; i < 3 * COUNT_OF(scripts); i++) {
		AUTO(scratch_release) char *parent = scratch_create();
		AUTO(memory_release) char *path = string_format("%s/store", parent);
		AUTO(maker_release)
		struct maker maker = { .seed = 1, .variety = 50, .now_ms = MADE_START_MS };
		AUTO(reading_release) struct reading found = { 0 };
		struct store_writer *writer = open_writer(path, (struct store_limits){ 0 });
		size_t flushes_after = i % 3;

		assert_ok(maker_flush(&maker, writer, 20));
		run_in(parent, "cp -r store copy");
		assert_ok(maker_flush(&maker, writer, 20));
		run_in(parent, scripts[i / 3]);
		if (flushes_after)
			assert_fails_with(maker_flush(&maker, writer, 20),
					  "was removed or changed");
		if (flushes_after > 1)
			assert_ok(maker_flush(&maker, writer, 20));
		if (flushes_after)
			assert_ok(store_writer_close(writer));
		else
			assert_fails_with(store_writer_close(writer), "was removed or changed");

		struct store_counts counts = counts_of(path);

		assert_ok(reading_scan(path, WINDOW_ALL, STORE_EACH_SAMPLE, &found));
		assert_int_equal(found.samples, counts.samples);
		assert_true(flushes_after < 2 || found.lines.count >= 20);
		assert_int_equal(found.samples + counts.counters[LOST_WRITE_FAILED],
				 maker.made.samples);
		assert_int_equal(found.recorded_ms, maker.now_ms - MADE_START_MS);
	}
}

static void a_store_that_is_moved_is_sealed_where_it_went(void **state)
{
	AUTO(scratch_release) char *parent = scratch_create();
	AUTO(memory_release) char *path = string_format("%s/store", parent);
	AUTO(memory_release) char *moved = string_format("%s/moved", parent);
	AUTO(maker_release)
	struct maker maker = { .seed = 1, .variety = 50, .now_ms = MADE_START_MS };
	struct store_writer *writer = open_writer(path, (struct store_limits){ 0 });

	assert_ok(maker_flush(&maker, writer, 20));
	assert_int_equal(rename(path, moved), 0);
	assert_fails_with(maker_flush(&maker, writer, 20), "was moved");
	assert_int_equal(count_files(moved, "*.segment"), 1);
	assert_ok(maker_flush(&maker, writer, 20));
	assert_ok(store_writer_close(writer));
	assert_int_equal(counts_of(moved).samples + counts_of(path).samples +
				 counts_of(path).counters[LOST_WRITE_FAILED],
			 maker.made.samples);
}

static void removing_the_lock_admits_no_one_and_loses_nothing(void **state)
{
	AUTO(scratch_release) char *path = scratch_create();
	AUTO(maker_release)
	struct maker maker = { .seed = 1, .variety = 50, .now_ms = MADE_START_MS };
	struct store_writer *writer = open_writer(path, (struct store_limits){ 0 }), *second;

	assert_ok(maker_flush(&maker, writer, 20));
	run_in(path, "rm " CATALOG_LOCK_NAME);
	assert_fails_with(
		store_writer_open(path, &made_stream, &(struct store_limits){ 0 }, &second),
		"already has a writer");
	assert_ok(maker_flush(&maker, writer, 20));
	assert_true(summary_of(path).has_writer);
	assert_ok(store_writer_close(writer));
	assert_store_holds(path, &maker.made);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_short_stall_loses_nothing),
		cmocka_unit_test(what_overflows_the_queue_is_counted),
		cmocka_unit_test(every_sample_is_stored_or_counted_whatever_is_removed),
		cmocka_unit_test(a_store_that_is_moved_is_sealed_where_it_went),
		cmocka_unit_test(removing_the_lock_admits_no_one_and_loses_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
