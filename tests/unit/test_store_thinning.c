#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "store/follow.h"
#include "store/minute_totals.h"
#include "store/thinner.h"
#include "store_checks.h"

#define MINUTE_MS INT64_C(60000)
#define HOUR_MS (60 * MINUTE_MS)
#define THREADS 5

static const char *const events[] = { "cpu-clock", "memory", "wait" };

/* What each thread has of each event in each minute, as a sum of hashes, and in all. */
struct totals {
	uint64_t digest, samples, wait_ms, lost;
	int64_t recorded_ms;
	size_t rows, thinned_segments;
	const struct profile *profile;
	uint64_t event;
};

static uint64_t key_of(const struct totals *totals, uint32_t id, int64_t time_ms, uint32_t reason)
{
	const struct profile_thread *thread = profile_thread(totals->profile, id);
	struct maker hash = { .seed = minute_of(time_ms) + thread->pid * UINT64_C(7919) +
				      thread->tid * UINT64_C(104729) + totals->event * 31 +
				      reason * UINT64_C(101) };

	return maker_random(&hash, UINT32_MAX);
}

static struct error *begin_segment(void *context, struct profile *profile,
				   const struct stream *stream)
{
	struct totals *totals = context;

	totals->profile = profile;
	totals->thinned_segments += stream->is_thinned && !totals->event;
	return NULL;
}

static struct error *add_interval(void *context, const struct interval *interval)
{
	struct totals *totals = context;

	totals->lost += counters_lost(interval->counters);
	totals->recorded_ms += interval->until_ms - interval->since_ms;
	return NULL;
}

static struct error *add_samples(void *context, const struct sample *samples, size_t count)
{
	struct totals *totals = context;

	for (const struct sample *sample = samples; sample < samples + count; sample++) {
		totals->digest += key_of(totals, sample->thread, sample->time_ms, 0) *
				  (sample->weight + (sample->count << 40));
		totals->samples += totals->event ? 0 : sample->count;
	}
	totals->rows += count;
	return NULL;
}

static struct error *add_spans(void *context, const struct span *spans, size_t count)
{
	struct totals *totals = context;

	for (const struct span *span = spans; span < spans + count; span++) {
		for (int64_t at = span->start_ms, end; at < span->end_ms; at = end) {
			end = minute_of(at) + MINUTE_MS;
			end = end < span->end_ms ? end : span->end_ms;
			totals->digest +=
				key_of(totals, span->thread, at, span->reason) * (end - at);
		}
		totals->wait_ms += span->end_ms - span->start_ms;
	}
	return NULL;
}

static struct totals totals_of(const char *path)
{
	AUTO(store_release) struct store *store = NULL;
	struct totals totals = { 0 };
	struct store_visitor visitor = { .context = &totals,
					 .begin_segment = begin_segment,
					 .interval = add_interval,
					 .samples = add_samples,
					 .spans = add_spans };

	assert_ok(store_open(path, &store));
	for (; totals.event < COUNT_OF(events); totals.event++) {
		visitor.event = events[totals.event];
		assert_ok(store_scan(store, WINDOW_ALL, STORE_EACH_SAMPLE, &visitor));
	}
	return totals;
}

static struct totals assert_totals_are(const char *path, struct totals expected)
{
	struct totals found = totals_of(path);

	assert_int_equal(found.samples, expected.samples);
	assert_int_equal(found.wait_ms, expected.wait_ms);
	assert_int_equal(found.lost, expected.lost);
	assert_int_equal(found.recorded_ms, expected.recorded_ms);
	assert_int_equal(found.digest, expected.digest);
	return found;
}

static void add_waits(struct maker *maker, struct store_writer *writer)
{
	for (int i = 0; i < THREADS; i++) {
		struct sample ids = maker_sample(maker, store_writer_profile(writer), 0);
		struct span span = { .start_ms = maker->now_ms + i * INT64_C(900),
				     .thread = ids.thread,
				     .stack = ids.stack,
				     .reason = i % 2 ? REASON_RUNNABLE : REASON_LOCK + i };

		span.since_ms = span.start_ms;
		span.end_ms = i % 2 ? span.start_ms + 1 + maker_random(maker, 900) : SPAN_OPEN;
		store_writer_add_span(writer, 2, &span);
	}
}

/* One sealed segment with all three kinds of event. */
static void record_events(const char *path, struct maker *maker, int flushes, uint32_t count)
{
	static const struct event_type memory = { .name = "memory", .kind = EVENT_MEMORY };
	static const struct event_type wait = { .name = "wait", .kind = EVENT_WAIT };
	struct store_writer *writer = open_writer(path, (struct store_limits){ 0 });
	uint32_t number;

	assert_ok(store_writer_add_event(writer, &memory, &number)
			  ?: store_writer_add_event(writer, &wait, &number));
	while (flushes--) {
		struct sample growth = maker_sample(maker, store_writer_profile(writer), 1);

		growth.event = 1;
		store_writer_add(writer, &growth);
		add_waits(maker, writer);
		assert_ok(maker_flush(maker, writer, count));
		reading_release(&maker->made);
	}
	assert_ok(store_writer_close(writer));
}

struct rewrite {
	struct catalog catalog;
	struct thinner *thinner;
	enum thinner_state state;
};

static void rewrite_release(struct rewrite *rewrite)
{
	thinner_destroy(rewrite->thinner);
	catalog_release(&rewrite->catalog);
}

static void rewrite_start(struct rewrite *rewrite, const char *path, size_t index)
{
	struct catalog *catalog = &rewrite->catalog;

	assert_ok(catalog_open(path, catalog) ?: catalog_list(catalog));
	assert_ok(thinner_create(catalog, catalog->segments.items[index], &rewrite->thinner));
	rewrite->state = rewrite->thinner ? THINNER_WORKING : THINNER_DECLINED;
}

static struct error *rewrite_finish(struct rewrite *rewrite)
{
	struct error *err = NULL;

	while (!err && rewrite->state == THINNER_WORKING)
		err = thinner_step(rewrite->thinner, &rewrite->state);
	return err;
}

static enum thinner_state thin(const char *path, size_t index)
{
	AUTO(rewrite_release) struct rewrite rewrite = { 0 };

	rewrite_start(&rewrite, path, index);
	assert_ok(rewrite_finish(&rewrite));
	return rewrite.state;
}

static void copy_store(const char *from, const char *to)
{
	AUTO(memory_release) char *command = string_format("cp '%s'/* '%s'", from, to);

	assert_int_equal(system(command), 0); // NOLINT(cert-env33-c)
}

static void every_thread_keeps_its_total_of_every_event_in_every_minute(void **state)
{
	for (uint32_t seed = 1; seed <= 12; seed++) {
		AUTO(scratch_release) char *path = scratch_create();
		AUTO(maker_release)
		struct maker maker = { .seed = seed, .variety = seed * seed * seed + 1 };

		/* One of them runs across the start of 1970. */
		maker.now_ms =
			(seed == 1 ? -MINUTE_MS : MADE_START_MS) + maker_random(&maker, 9999);
		record_events(path, &maker, 15 + (int)maker_random(&maker, 30), 10 * seed);

		struct totals before = totals_of(path);
		struct store_counts counts = counts_of(path);

		assert_int_equal(thin(path, 0), THINNER_DONE);

		struct totals after = assert_totals_are(path, before);
		struct store_counts counts_after = counts_of(path);

		assert_true(after.wait_ms > 0 && after.rows < before.rows);
		assert_int_equal(after.thinned_segments, 1);
		assert_memory_equal(&counts_after, &counts, sizeof(counts));
		assert_int_equal(thin(path, 0), THINNER_DECLINED);
	}
}

static uint64_t samples_with(const char *path, const char *text)
{
	AUTO(reading_release) struct reading found = { 0 };
	uint64_t count = 0;

	assert_ok(reading_scan(path, WINDOW_ALL, STORE_EACH_SAMPLE, &found));
	array_for_each(line, &found.lines)
		count += strstr(line->stack, text) ? line->count : 0;
	return count;
}

static void add_call(struct store_writer *writer, const char *comm, const char *callee,
		     uint32_t count)
{
	struct profile *profile = store_writer_profile(writer);
	struct profile_thread thread = { .comm = profile_add_string(profile, comm) };
	struct sample sample = { .time_ms = MADE_START_MS, .weight = MADE_PERIOD, .count = 1 };
	const char *names[] = { "main", callee };

	sample.thread = profile_add_thread(profile, thread);
	while (count--) {
		sample.stack = ROOT_WHOLE;
		for (size_t i = 0; i < COUNT_OF(names); i++) {
			struct profile_function function = { .name = profile_add_string(profile,
											names[i]) };
			struct profile_frame frame = { .function = profile_add_function(profile,
											function),
						       .offset = count % 500 };
			struct profile_stack node = { .parent = sample.stack,
						      .frame = profile_add_frame(profile, frame) };

			sample.stack = profile_add_stack(profile, node);
		}
		store_writer_add(writer, &sample);
	}
}

static void only_what_is_rare_in_its_program_is_folded(void **state)
{
	AUTO(scratch_release) char *path = scratch_create();
	AUTO(maker_release) struct maker maker = { .now_ms = MADE_START_MS };
	struct store_writer *writer = open_writer(path, (struct store_limits){ 0 });

	add_call(writer, "busy", "hot", 100000);
	add_call(writer, "busy", "warm", 11);
	add_call(writer, "busy", "rare", 9);
	add_call(writer, "quiet", "tick", 2);
	assert_ok(maker_flush(&maker, writer, 0) ?: store_writer_close(writer));
	assert_int_equal(thin(path, 0), THINNER_DONE);
	assert_int_equal(samples_with(path, ";hot@0+0 "), 100000);
	assert_int_equal(samples_with(path, ";warm@0+0 "), 11);
	assert_int_equal(samples_with(path, ";rare@"), 0);
	assert_int_equal(samples_with(path, ";tick@"), 2);
	assert_int_equal(samples_with(path, ";main@0+0 "), 100022);
}

static void version_1_is_thinned_with_its_late_names(void **state)
{
	AUTO(scratch_release) char *path = scratch_create();

	copy_store("tests/golden/store-v1", path);

	struct totals before = totals_of(path);
	uint64_t named = samples_with(path, ";generated_loop@");

	assert_true(named > 0);
	assert_int_equal(thin(path, 0), THINNER_DONE);
	assert_int_equal(thin(path, 1), THINNER_DONE);
	assert_totals_are(path, before);

	AUTO(globfree) glob_t names = find_files(path, "*.names");

	assert_int_equal(unlink(names.gl_pathv[0]), 0);
	assert_int_equal(samples_with(path, ";generated_loop@"), named);
}

/* Nothing is buffered between steps, so what a reader finds then is what a crash would leave. */
static void the_store_is_whole_after_every_step(void **state)
{
	AUTO(scratch_release) char *path = scratch_create();
	AUTO(maker_release)
	struct maker maker = { .seed = 1, .variety = 30, .now_ms = MADE_START_MS };
	AUTO(rewrite_release) struct rewrite rewrite = { 0 };

	record_events(path, &maker, 14, 20);

	struct totals before = totals_of(path);

	for (rewrite_start(&rewrite, path, 0); rewrite.state == THINNER_WORKING;) {
		assert_int_equal(assert_totals_are(path, before).thinned_segments, 0);
		assert_ok(thinner_step(rewrite.thinner, &rewrite.state));
	}
	assert_int_equal(assert_totals_are(path, before).thinned_segments, 1);
	assert_int_equal(count_files(path, "*.partial"), 0);
}

static void a_write_that_fails_anywhere_leaves_the_original(void **state)
{
	AUTO(scratch_release) char *path = scratch_create();
	AUTO(maker_release)
	struct maker maker = { .seed = 1, .variety = 30, .now_ms = MADE_START_MS };
	struct rlimit usual, limit;
	bool is_done = false;

	record_events(path, &maker, 14, 20);
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &usual);
	limit = (struct rlimit){ .rlim_max = usual.rlim_max };
	for (struct totals before = totals_of(path); !is_done; limit.rlim_cur += 39) {
		struct rewrite rewrite = { 0 };

		rewrite_start(&rewrite, path, 0);
		setrlimit(RLIMIT_FSIZE, &limit);

		struct error *err = rewrite_finish(&rewrite);

		setrlimit(RLIMIT_FSIZE, &usual);
		rewrite_release(&rewrite);
		is_done = !err;
		if (err)
			assert_fails_with(err, "File too large");
		assert_int_equal(assert_totals_are(path, before).thinned_segments, is_done);
		assert_int_equal(count_files(path, "*.partial"), 0);
	}
	assert_true(limit.rlim_cur > 1000);
}

static void flip_byte(int fd, off_t offset)
{
	uint8_t byte;

	assert_int_equal(pread(fd, &byte, 1, offset), 1);
	byte ^= 0x10;
	assert_int_equal(pwrite(fd, &byte, 1, offset), 1);
}

static void a_damaged_segment_is_left_as_it_is(void **state)
{
	AUTO(scratch_release) char *path = scratch_create();
	AUTO(maker_release)
	struct maker maker = { .seed = 1, .variety = 30, .now_ms = MADE_START_MS };

	record_events(path, &maker, 8, 20);

	AUTO(globfree) glob_t files = find_files(path, "*.segment");
	AUTO(fd_release) int fd = open(files.gl_pathv[0], O_RDWR);

	for (off_t offset = 0, size = lseek(fd, 0, SEEK_END); offset < size; offset += 37) {
		flip_byte(fd, offset);
		assert_int_equal(thin(path, 0), THINNER_DECLINED);
		flip_byte(fd, offset);
	}
	assert_int_equal(count_files(path, "*.partial"), 0);
	assert_int_equal(thin(path, 0), THINNER_DONE);
}

static void a_segment_whose_late_names_cannot_be_read_is_left_as_it_is(void **state)
{
	AUTO(scratch_release) char *path = scratch_create();

	copy_store("tests/golden/store-v1", path);

	AUTO(globfree) glob_t names = find_files(path, "*.names");
	AUTO(fd_release) int fd = open(names.gl_pathv[0], O_RDWR);
	uint64_t named = samples_with(path, ";generated_loop@");

	flip_byte(fd, lseek(fd, -1, SEEK_END));
	thin(path, 0);
	thin(path, 1);
	flip_byte(fd, lseek(fd, -1, SEEK_END));
	assert_int_equal(samples_with(path, ";generated_loop@"), named);
}

static void a_segment_that_expires_meanwhile_stays_gone(void **state)
{
	AUTO(scratch_release) char *path = scratch_create();
	AUTO(maker_release)
	struct maker maker = { .seed = 1, .variety = 30, .now_ms = MADE_START_MS };
	struct rewrite rewrite = { 0 };

	record_events(path, &maker, 14, 20);
	rewrite_start(&rewrite, path, 0);
	catalog_remove(&rewrite.catalog, rewrite.catalog.segments.items);
	assert_ok(rewrite_finish(&rewrite));
	rewrite_release(&rewrite);
	assert_int_equal(count_files(path, "0*"), 0);
}

struct followed {
	struct store_position position;
	uint64_t samples, missed, wait_ms;
};

/* Takes one flush with a follower of its own, as a push that is restarted each time would. */
static bool follow_once(const char *path, struct followed *followed)
{
	AUTO(store_follower_release) struct store_follower *follower = NULL;
	const struct store_flush *flush = NULL;

	assert_ok(store_follower_open(path, followed->position, &follower)
			  ?: store_follower_next(follower, &flush));
	if (!flush)
		return false;
	for (size_t i = 0; flush->stream->event_kind == EVENT_CPU && i < flush->sample_count; i++)
		followed->samples += flush->samples[i].count;
	for (size_t i = 0; i < flush->span_count; i++)
		followed->wait_ms += flush->spans[i].end_ms - flush->spans[i].start_ms;
	followed->missed += flush->missed;
	followed->position = flush->next;
	return true;
}

static void a_follower_goes_on_from_any_place_and_gives_nothing_twice(void **state)
{
	AUTO(scratch_release) char *path = scratch_create();
	AUTO(scratch_release) char *thinned = scratch_create();
	AUTO(maker_release)
	struct maker maker = { .seed = 1, .variety = 30, .now_ms = MADE_START_MS };
	struct followed stopped = { 0 };

	record_events(path, &maker, 36, 10);
	record_events(path, &maker, 1, 10);
	copy_store(path, thinned);
	assert_int_equal(thin(thinned, 0), THINNER_DONE);

	struct totals all = totals_of(path);

	do {
		struct followed resumed = stopped;

		while (follow_once(thinned, &resumed))
			continue;
		assert_int_equal(resumed.samples + resumed.missed, all.samples);
		/* A minute is a third of the segment, and waits are missed for under two. */
		assert_true(resumed.missed < all.samples * 2 / 5);
		assert_in_range(resumed.wait_ms, all.wait_ms / 2, all.wait_ms);
		if (!stopped.position.offset || stopped.position.sequence > 1) {
			assert_int_equal(resumed.missed, 0);
			assert_int_equal(resumed.wait_ms, all.wait_ms);
		}
	} while (follow_once(path, &stopped));
}

/* Segments of about the same size, @step_ms apart. */
static void record_history(const char *path, struct maker *maker, int segments, int64_t step_ms)
{
	for (int i = 0; i < segments; i++) {
		maker->now_ms = MADE_START_MS + i * step_ms;
		record_events(path, maker, 24, 40);
	}
}

static void flush_nothing(const char *path, struct maker *maker, struct store_limits limits)
{
	struct store_writer *writer = open_writer(path, limits);

	assert_ok(maker_flush(maker, writer, 0) ?: store_writer_close(writer));
}

static void the_size_limit_thins_first_and_spares_the_newest_day(void **state)
{
	AUTO(scratch_release) char *path = scratch_create();
	AUTO(maker_release)
	struct maker maker = { .seed = 1, .variety = 30, .now_ms = MADE_START_MS };
	struct store_limits limits = { .thins = true };

	record_history(path, &maker, 12, 13 * HOUR_MS);

	uint64_t samples = totals_of(path).samples;
	int64_t bytes = (int64_t)summary_of(path).bytes;

	limits.keep_bytes = bytes - 1;
	flush_nothing(path, &maker, limits);
	assert_int_equal(totals_of(path).thinned_segments, 1);
	assert_int_equal(totals_of(path).samples, samples);

	/* Two segments are within a day of the end. They stay whole while older ones go. */
	for (size_t parts = 3; parts <= 10; parts += 7) {
		limits.keep_bytes = parts == 3 ? bytes * 2 / 5 : bytes / 10;
		flush_nothing(path, &maker, limits);

		struct store_summary summary = summary_of(path);
		size_t empty_segments = parts == 3 ? 2 : 3;

		assert_true(summary.expired_until_ms > 0);
		assert_in_range(summary.bytes, 1, limits.keep_bytes + 1000);
		assert_int_equal(summary.segments - empty_segments -
					 totals_of(path).thinned_segments,
				 parts == 3 ? 2 : 0);
	}
}

struct watch {
	const char *path;
	sem_t may_go_on, was_written;
	size_t partials; /* Those that were there when the last flush was written. */
};

static void watch_flush(void *context, struct store_outcome outcome)
{
	struct watch *watch = context;

	error_free(outcome.err);
	watch->partials = count_files(watch->path, "*.partial");
	sem_post(&watch->was_written);
	sem_wait(&watch->may_go_on);
}

/* The thread is held after each flush until the next is queued, so one is always waiting. */
static void flushes_are_written_in_the_middle_of_a_rewrite(void **state)
{
	AUTO(scratch_release) char *path = scratch_create();
	AUTO(maker_release)
	struct maker maker = { .seed = 1, .variety = 30, .now_ms = MADE_START_MS };
	struct watch watch = { .path = path };

	record_events(path, &maker, 60, 10);
	sem_init(&watch.may_go_on, 0, 0);
	sem_init(&watch.was_written, 0, 0);

	struct store_limits limits = { .keep_bytes = (int64_t)summary_of(path).bytes,
				       .thins = true };
	struct store_writer *writer = open_writer(path, limits);

	assert_ok(store_writer_start_thread(writer, watch_flush, &watch));
	for (int flush = 0; flush < 20 && !watch.partials; flush++) {
		assert_ok(maker_flush(&maker, writer, 0));
		if (flush)
			sem_post(&watch.may_go_on);
		sem_wait(&watch.was_written);
	}
	sem_post(&watch.may_go_on);
	assert_ok(store_writer_close(writer));
	assert_int_equal(watch.partials, 1);
	assert_int_equal(count_files(path, "*.partial"), 0);
}

static void ignore_outcome(void *context, struct store_outcome outcome)
{
	error_free(outcome.err);
}

/* Thins on the writer's thread until it is killed. Its own flush is of no length, and empty. */
static void thin_for_ever(const char *path, int64_t keep_bytes, int64_t now_ms)
{
	struct store_writer *writer =
		open_writer(path, (struct store_limits){ .keep_bytes = keep_bytes, .thins = true });

	if (store_writer_start_thread(writer, ignore_outcome, NULL) ||
	    store_writer_flush(writer,
			       &(struct interval){ .since_ms = now_ms, .until_ms = now_ms }))
		_exit(1);
	for (alarm(60);;)
		pause();
}

static void kill_9_while_thinning_changes_no_total(void **state)
{
	AUTO(scratch_release) char *original = scratch_create();
	AUTO(maker_release)
	struct maker maker = { .seed = 1, .variety = 30, .now_ms = MADE_START_MS };
	long kills = strtol(getenv("STACKLOG_KILLS") ?: "8", NULL, 10), interrupted = 0;

	record_history(original, &maker, 8, 25 * HOUR_MS);

	struct totals before = totals_of(original);
	int64_t keep_bytes = (int64_t)summary_of(original).bytes * 7 / 10;

	/* Only the kills that leave a rewrite unfinished count. */
	for (long round = 0; interrupted < kills; round++) {
		AUTO(scratch_release) char *path = scratch_create();
		int status;

		assert_true(round < 50 * kills);
		copy_store(original, path);

		pid_t child = fork();

		assert_true(child >= 0);
		if (!child)
			thin_for_ever(path, keep_bytes, maker.now_ms);
		for (int64_t start = clock_monotonic_ms();
		     !count_files(path, "*.partial") &&
		     summary_of(path).bytes > (uint64_t)keep_bytes;
		     usleep(100))
			assert_true(clock_monotonic_ms() - start < MINUTE_MS);
		if (round % 4 == 3)
			assert_totals_are(path, before);
		usleep(maker_random(&maker, 3000));
		kill(child, SIGKILL);
		assert_int_equal(waitpid(child, &status, 0), child);
		assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
		interrupted += (long)count_files(path, "*.partial");
		assert_totals_are(path, before);
		assert_ok(store_writer_close(open_writer(path, (struct store_limits){ 0 })));
		assert_int_equal(count_files(path, "*.partial"), 0);
		assert_totals_are(path, before);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_thread_keeps_its_total_of_every_event_in_every_minute),
		cmocka_unit_test(only_what_is_rare_in_its_program_is_folded),
		cmocka_unit_test(version_1_is_thinned_with_its_late_names),
		cmocka_unit_test(the_store_is_whole_after_every_step),
		cmocka_unit_test(a_write_that_fails_anywhere_leaves_the_original),
		cmocka_unit_test(a_damaged_segment_is_left_as_it_is),
		cmocka_unit_test(a_segment_whose_late_names_cannot_be_read_is_left_as_it_is),
		cmocka_unit_test(a_segment_that_expires_meanwhile_stays_gone),
		cmocka_unit_test(a_follower_goes_on_from_any_place_and_gives_nothing_twice),
		cmocka_unit_test(the_size_limit_thins_first_and_spares_the_newest_day),
		cmocka_unit_test(flushes_are_written_in_the_middle_of_a_rewrite),
		cmocka_unit_test(kill_9_while_thinning_changes_no_total),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
