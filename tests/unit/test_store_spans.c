/* Spans of waiting, checked against a plain record of what each thread did in each second. */
#include <fcntl.h>
#include <sys/param.h>

#include "base/clock.h"
#include "store/bulk.h"
#include "store/follow.h"
#include "store/span_block.h"
#include "store_checks.h"

enum {
	THREADS = 12,
	FLUSHES = 24,
	SECONDS_PER_FLUSH = MADE_FLUSH_MS / MS_PER_SECOND,
	SECONDS = FLUSHES * SECONDS_PER_FLUSH,
	WAIT_EVENT = 1
};

static const struct event_type wait_type = { .name = "wait",
					     .kind = EVENT_WAIT,
					     .period = NS_PER_SECOND };

/* Each wait is in a function named for its reason. REASON_RUNNING stands for no wait. */
struct history {
	uint8_t reasons[THREADS][SECONDS];
	int64_t since_ms[THREADS][SECONDS];
	const struct profile *profile;
	size_t spans;
};

struct visits {
	struct maker maker;
	struct history truth;
	struct store_writer *writer;
	uint64_t generation;
	int second;
};

static int64_t time_of(int second)
{
	return MADE_START_MS + second * MS_PER_SECOND;
}

static uint32_t add_thread(struct profile *profile, uint32_t number)
{
	return profile_add_thread(profile, (struct profile_thread){ .pid = 1, .tid = number });
}

static uint32_t add_stack(struct profile *profile, enum wait_reason reason)
{
	struct profile_function function = { .name = profile_add_string(profile,
									reason_name(reason)) };
	struct profile_frame frame = { .function = profile_add_function(profile, function) };

	return profile_add_stack(
		profile, (struct profile_stack){ .frame = profile_add_frame(profile, frame) });
}

/* Thread 0 never wakes. The others change more often the higher their number. */
static void visit(struct visits *visits, uint32_t number, bool must_restate)
{
	struct profile *profile = store_writer_profile(visits->writer);
	int second = visits->second;
	uint8_t *reason = &visits->truth.reasons[number][second];
	int64_t *since_ms = &visits->truth.since_ms[number][second];
	bool has_changed = !second || maker_random(&visits->maker, THREADS) < number;
	uint32_t choice = maker_random(&visits->maker, 4);

	*reason = !has_changed        ? reason[-1]
		  : choice || !number ? REASON_LOCK + choice
				      : REASON_RUNNING;
	*since_ms = !has_changed ? since_ms[-1] : time_of(second) - (second ? 0 : 86400000);
	if (has_changed && (choice % 2 || !*reason))
		store_writer_end_span(visits->writer, add_thread(profile, number), time_of(second));
	if (*reason && (has_changed || must_restate))
		store_writer_add_span(visits->writer, WAIT_EVENT,
				      &(struct span){ .start_ms = *since_ms,
						      .end_ms = SPAN_OPEN,
						      .since_ms = *since_ms,
						      .thread = add_thread(profile, number),
						      .stack = add_stack(profile, *reason),
						      .reason = *reason });
}

static struct error *flush_visits(struct visits *visits)
{
	for (int i = 0; i < SECONDS_PER_FLUSH; i++, visits->second++) {
		bool must_restate = visits->generation != store_writer_generation(visits->writer);

		visits->generation = store_writer_generation(visits->writer);
		for (uint32_t number = 0; number < THREADS; number++)
			visit(visits, number, must_restate);
	}
	return maker_flush(&visits->maker, visits->writer, 10);
}

static void start_visits(struct visits *visits, const char *path, int64_t keep_bytes)
{
	uint32_t event;

	*visits = (struct visits){
		.maker = { .seed = 1, .variety = 20, .now_ms = MADE_START_MS },
		.writer = open_writer(path, (struct store_limits){ .keep_bytes = keep_bytes })
	};
	assert_ok(store_writer_add_event(visits->writer, &wait_type, &event));
}

static void record_visits(struct visits *visits, const char *path, int64_t keep_bytes)
{
	start_visits(visits, path, keep_bytes);
	while (visits->second < SECONDS)
		assert_ok(flush_visits(visits));
	assert_ok(store_writer_close(visits->writer));
}

static void visits_release(struct visits *visits)
{
	maker_release(&visits->maker);
}

static struct error *begin_segment(void *context, struct profile *profile,
				   const struct stream *stream)
{
	((struct history *)context)->profile = profile;
	assert_int_equal(stream->event_kind, EVENT_WAIT);
	return NULL;
}

static struct error *take_spans(void *context, const struct span *spans, size_t count)
{
	struct history *history = context;
	const struct profile *profile = history->profile;

	for (const struct span *span = spans; span < spans + count; span++) {
		uint32_t name =
			profile_function(profile, profile_leaf_function(profile, span->stack))
				->name;
		uint32_t number = profile_thread(profile, span->thread)->tid;

		assert_string_equal(profile_string(profile, name), reason_name(span->reason));
		assert_in_range(span->start_ms, time_of(0), span->end_ms - 1);
		assert_in_range(span->end_ms, time_of(0), time_of(SECONDS));
		for (int64_t at = span->start_ms; at < span->end_ms; at += MS_PER_SECOND) {
			int64_t second = (at - MADE_START_MS) / MS_PER_SECOND;

			assert_int_equal(history->reasons[number][second], REASON_RUNNING);
			history->reasons[number][second] = span->reason;
			history->since_ms[number][second] = span->since_ms;
		}
	}
	history->spans += count;
	return NULL;
}

static struct history read_history(const char *path, struct window window)
{
	AUTO(store_release) struct store *store = NULL;
	struct history history = { 0 };
	struct store_visitor visitor = { .context = &history,
					 .begin_segment = begin_segment,
					 .event = "wait",
					 .spans = take_spans };

	assert_ok(store_open(path, &store) ?: store_scan(store, window, STORE_TOTALS, &visitor));
	return history;
}

static void assert_agrees(const struct history *found, const struct history *truth, int from,
			  int to)
{
	for (int number = 0; number < THREADS; number++) {
		for (int second = from; second < to; second++) {
			assert_int_equal(found->reasons[number][second],
					 truth->reasons[number][second]);
			if (truth->reasons[number][second])
				assert_int_equal(found->since_ms[number][second],
						 truth->since_ms[number][second]);
		}
	}
}

static void every_second_comes_back_once_in_any_window_across_segments(void **state)
{
	for (int64_t keep_bytes = 0; keep_bytes <= 30000; keep_bytes += 30000) {
		AUTO(scratch_release) char *path = scratch_create();
		AUTO(visits_release) struct visits visits;

		record_visits(&visits, path, keep_bytes);
		assert_int_equal(summary_of(path).segments > 1, keep_bytes > 0);
		assert_store_holds(path, &visits.maker.made);
		for (int from = 0; from < SECONDS; from += 7) {
			int to = from ? MIN(from + 1 + from % 9, SECONDS) : SECONDS;
			struct history found =
				read_history(path, (struct window){ time_of(from), time_of(to) });

			assert_agrees(&found, &visits.truth, from, to);
		}
	}
}

static void what_is_open_lasts_until_the_last_flush(void **state)
{
	AUTO(scratch_release) char *path = scratch_create();
	AUTO(visits_release) struct visits visits;

	start_visits(&visits, path, 0);
	while (visits.second < SECONDS) {
		assert_ok(flush_visits(&visits));

		struct history found = read_history(path, WINDOW_ALL);

		assert_agrees(&found, &visits.truth, 0, SECONDS);
	}
	assert_ok(store_writer_close(visits.writer));
}

static void open_spans_outlast_a_failed_write_and_skip_its_time(void **state)
{
	AUTO(scratch_release) char *path = scratch_create();
	AUTO(visits_release) struct visits visits;
	const struct history nothing = { 0 };

	start_visits(&visits, path, 0);
	assert_ok(flush_visits(&visits));
	store_writer_add(visits.writer, &(struct sample){ .count = 1, .event = WAIT_EVENT + 1 });
	assert_fails_with(flush_visits(&visits), "an event");
	assert_ok(flush_visits(&visits));

	AUTO(globfree) glob_t files = find_files(path, "*.open");

	assert_int_equal(unlink(files.gl_pathv[0]), 0);
	assert_fails_with(flush_visits(&visits), "was removed");
	assert_ok(flush_visits(&visits) ?: store_writer_close(visits.writer));

	struct history found = read_history(path, WINDOW_ALL);

	assert_agrees(&found, &visits.truth, 0, SECONDS_PER_FLUSH);
	assert_agrees(&found, &nothing, SECONDS_PER_FLUSH, 4 * SECONDS_PER_FLUSH);
	assert_agrees(&found, &visits.truth, 4 * SECONDS_PER_FLUSH, SECONDS);
}

static void nothing_waits_through_a_step_of_the_clock(void **state)
{
	AUTO(scratch_release) char *path = scratch_create();
	AUTO(visits_release) struct visits visits;

	start_visits(&visits, path, 0);
	assert_ok(flush_visits(&visits));
	visits.maker.now_ms = time_of(SECONDS - SECONDS_PER_FLUSH);
	assert_ok(maker_flush(&visits.maker, visits.writer, 1)
			  ?: store_writer_close(visits.writer));

	struct history found = read_history(path, WINDOW_ALL);

	assert_agrees(&found, &visits.truth, 0, SECONDS - SECONDS_PER_FLUSH);
	assert_int_equal(found.reasons[0][SECONDS - 1], visits.truth.reasons[0][0]);
}

static void a_damaged_block_invents_no_wait(void **state)
{
	AUTO(scratch_release) char *path = scratch_create();
	AUTO(visits_release) struct visits visits;
	AUTO(block_index_release) struct block_index index = { 0 };
	int flush = 0;

	record_visits(&visits, path, 0);

	AUTO(globfree) glob_t files = find_files(path, "*.segment");
	AUTO(fd_release) int fd = open(files.gl_pathv[0], O_RDWR);

	assert_ok(block_index_read(fd, 0, &index));
	array_for_each(block, &index.blocks) {
		if (block->header.kind != BLOCK_SPANS || flush++ % 8)
			continue;
		assert_int_equal(pwrite(fd, "x", 1, block->offset), 1);

		struct history found = read_history(path, WINDOW_ALL);

		assert_agrees(&found, &visits.truth, 0, (flush - 1) * SECONDS_PER_FLUSH);
		for (int i = 0; i < THREADS * SECONDS; i++) {
			uint8_t reason = found.reasons[i / SECONDS][i % SECONDS];

			assert_true(!reason ||
				    reason == visits.truth.reasons[i / SECONDS][i % SECONDS]);
		}
		assert_true(found.spans > 0);
		assert_int_equal(pwrite(fd, &block->header, 1, block->offset), 1);
	}
}

static void a_follower_gets_each_second_once_across_restarts(void **state)
{
	AUTO(scratch_release) char *path = scratch_create();
	AUTO(visits_release) struct visits visits;
	struct store_position position = { 0 };
	struct history found = { 0 };

	record_visits(&visits, path, 30000);
	for (bool has_more = true; has_more;) {
		AUTO(store_follower_release) struct store_follower *follower = NULL;
		const struct store_flush *flush = NULL;

		assert_ok(store_follower_open(path, position, &follower));
		for (int i = 0; i < 5 && has_more; i++) {
			assert_ok(store_follower_next(follower, &flush));
			has_more = flush;
			if (!flush)
				break;
			assert_int_equal(flush->missed, 0);
			assert_int_equal(flush->stream->event_kind == EVENT_WAIT,
					 flush->span_count > 0);
			found.profile = flush->profile;
			position = flush->next;
			assert_ok(take_spans(&found, flush->spans, flush->span_count));
		}
	}
	assert_agrees(&found, &visits.truth, 0, SECONDS);
}

static void a_slice_holds_spans_beside_samples(void **state)
{
	AUTO(scratch_release) char *directory = scratch_create();
	AUTO(memory_release) char *path = string_format("%s/slice", directory);
	AUTO(fd_release) int fd = open(path, O_WRONLY | O_CREAT, 0600);
	AUTO(profile_release) struct profile *profile = profile_create();
	AUTO(store_release) struct store *store = NULL;
	AUTO(array_release) event_list events = { 0 };
	AUTO(reading_release) struct reading samples = { 0 };
	const struct stream waits = { .event = "wait", .event_kind = EVENT_WAIT };
	const struct interval interval = { .since_ms = time_of(0), .until_ms = time_of(9) };
	const struct sample sample = { .time_ms = time_of(1), .count = 1 };
	const struct span span = { .start_ms = time_of(2),
				   .end_ms = time_of(4),
				   .thread = add_thread(profile, 3),
				   .stack = add_stack(profile, REASON_DISK),
				   .reason = REASON_DISK };
	struct store_bulk bulk = { .profile = profile,
				   .stream = &made_stream,
				   .samples = &sample,
				   .sample_count = 1,
				   .intervals = &interval,
				   .interval_count = 1,
				   .spans = &span };

	assert_ok(store_bulk_export(&bulk, fd));
	bulk.stream = &waits;
	bulk.sample_count = 0;
	bulk.span_count = 1;
	assert_ok(store_bulk_export(&bulk, fd));
	assert_memory_equal(read_history(path, WINDOW_ALL).reasons[3],
			    ((uint8_t[]){ 0, 0, REASON_DISK, REASON_DISK, 0 }), 5);
	assert_ok(reading_scan(path, WINDOW_ALL, STORE_TOTALS, &samples));
	assert_int_equal(samples.segments, 1);
	assert_int_equal(counts_of(path).recorded_ms, 9 * MS_PER_SECOND);
	assert_ok(store_open(path, &store) ?: store_events(store, WINDOW_ALL, &events));
	assert_int_equal(events.count, 2);
	assert_string_equal(events.items[1].name, "wait");
}

/* An hour is one segment, so a day of 10 MB allows it a 24th. */
static void idle_threads_take_little_room(void **state)
{
	AUTO(scratch_release) char *path = scratch_create();
	AUTO(visits_release) struct visits visits;

	start_visits(&visits, path, 0);
	visits.maker.variety = 200;
	for (uint32_t i = 0; i < 2000; i++) {
		struct profile *profile = store_writer_profile(visits.writer);
		struct sample like = maker_sample(&visits.maker, profile, 0);
		struct profile_thread thread = *profile_thread(profile, like.thread);

		thread.tid = 1000 + i;
		store_writer_add_span(
			visits.writer, WAIT_EVENT,
			&(struct span){ .start_ms = time_of(0),
					.end_ms = SPAN_OPEN,
					.since_ms =
						time_of(0) - maker_random(&visits.maker, 1 << 30),
					.thread = profile_add_thread(profile, thread),
					.stack = like.stack,
					.reason = REASON_LOCK });
	}
	for (int i = 0; i < 3600 / SECONDS_PER_FLUSH; i++)
		assert_ok(maker_flush(&visits.maker, visits.writer, 0));
	assert_ok(store_writer_close(visits.writer));
	assert_in_range(summary_of(path).bytes * 24, 1, 10000000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_second_comes_back_once_in_any_window_across_segments),
		cmocka_unit_test(what_is_open_lasts_until_the_last_flush),
		cmocka_unit_test(open_spans_outlast_a_failed_write_and_skip_its_time),
		cmocka_unit_test(nothing_waits_through_a_step_of_the_clock),
		cmocka_unit_test(a_damaged_block_invents_no_wait),
		cmocka_unit_test(a_follower_gets_each_second_once_across_restarts),
		cmocka_unit_test(a_slice_holds_spans_beside_samples),
		cmocka_unit_test(idle_threads_take_little_room),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
