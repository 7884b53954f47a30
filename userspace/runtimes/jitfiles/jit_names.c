/* Sends the requests that the processes' schedules call for, and files the replies. */
#include "runtimes/jitfiles/jit_names.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/log.h"
#include "runtimes/jitfiles/jit_link.h"
#include "runtimes/jitfiles/jit_watchlist.h"

#define SWEEP_PAUSE_NS (50 * NS_PER_MS)
#define STALLED_NS (500 * NS_PER_MS)
/* A process's last samples are still on their way when it exits. */
#define LINGER_NS (4 * NS_PER_SECOND)
#define RESTART_PAUSE_NS NS_PER_SECOND
#define IDLE_HELPERS_NS (60 * NS_PER_SECOND)

enum {
	HELPERS_BYTES = 3 << 20,
	LEAST_BUDGET_BYTES = 256 << 10,
	BRISK_REQUESTS = 8,    /* Under way, not counting stalled ones. */
	STALLED_PER_USER = 32, /* So that one user cannot tie up every thread. */
	REPLIES_PER_SERVICE = 64,
	CRASHES_PER_PROCESS = 3,
};

struct jit_names {
	struct jit_sink sink;
	struct jit_watchlist watchlist;
	int64_t swept_ns, started_ns, used_ns;
	bool has_complained;
	struct jit_link link;
};

static int64_t now(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

static void queue_if_due(struct jit_names *names, struct jit_watched *watched, int64_t now_ns)
{
	if (watched->state == JIT_RESTING &&
	    jit_schedule_is_due(&watched->schedule, watched->code.misses.count, now_ns))
		jit_watchlist_move(&names->watchlist, watched, JIT_QUEUED);
}

static void end(struct jit_names *names, struct jit_watched *watched)
{
	jit_watchlist_unwatch_exit(&names->watchlist, watched);
	if (!watched->schedule.has_exited)
		watched->schedule.is_ending = true;
	queue_if_due(names, watched, now());
}

static void stop_helpers(struct jit_names *names)
{
	if (names->link.is_running)
		epoll_ctl(names->watchlist.epoll, EPOLL_CTL_DEL, names->link.parser.socket, NULL);
	jit_link_stop(&names->link);
}

static bool start_helpers(struct jit_names *names, int64_t now_ns)
{
	struct epoll_event event = { .events = EPOLLIN };

	if (names->link.is_running)
		return true;
	if (names->started_ns && now_ns - names->started_ns < RESTART_PAUSE_NS)
		return false;
	names->started_ns = now_ns;

	AUTO(error_release) struct error *err = jit_link_start(&names->link);

	if (!err &&
	    epoll_ctl(names->watchlist.epoll, EPOLL_CTL_ADD, names->link.parser.socket, &event)) {
		err = error_os(errno, "watching a helper");
		jit_link_stop(&names->link);
	}
	if (err && !names->has_complained)
		log_note("JIT code goes unnamed for now: %s", error_message(err));
	names->has_complained = err;
	return !err;
}

/* New helpers know nothing, so each process starts over. One that keeps killing them does not. */
static void recover(struct jit_names *names)
{
	struct jit_watched *watched, *next;

	stop_helpers(names);
	HASH_ITER(hh, names->watchlist.by_key, watched, next) {
		if (watched->state == JIT_RETIRED)
			continue;
		watched->crashes += watched->state == JIT_ASKED || watched->state == JIT_STALLED;
		if (watched->crashes == CRASHES_PER_PROCESS) {
			names->sink.counters[JIT_FILES_REFUSED]++;
			jit_watchlist_retire(&names->watchlist, watched);
			continue;
		}
		watched->schedule.asked_ns = 0;
		jit_watchlist_move(&names->watchlist, watched, JIT_QUEUED);
	}
}

static bool ask(struct jit_names *names, struct jit_watched *watched, int64_t now_ns)
{
	struct jit_request request = { watched->process, watched->slot,
				       jit_schedule_flags(&watched->schedule,
							  watched->code.misses.count, now_ns) };

	if (!start_helpers(names, now_ns) || !jit_link_send(&names->link, &request))
		return false;
	jit_schedule_sent(&watched->schedule, request.flags, now_ns);
	if (request.flags & JIT_REREAD) {
		watched->code.is_lacking = false;
		watched->code.is_behind = true;
	}
	names->used_ns = now_ns;
	jit_watchlist_move(&names->watchlist, watched, JIT_ASKED);
	return true;
}

static void send_requests(struct jit_names *names)
{
	struct jit_watchlist *watchlist = &names->watchlist;

	while (watchlist->queue && watchlist->asked_count < BRISK_REQUESTS &&
	       watchlist->asked_count + watchlist->stalled_count < JIT_REQUESTS_LIMIT) {
		if (jit_watchlist_count_stalled(watchlist, watchlist->queue->process.uid) >=
		    STALLED_PER_USER)
			jit_watchlist_move(watchlist, watchlist->queue, JIT_RESTING);
		else if (!ask(names, watchlist->queue, now()))
			return;
	}
}

static void handle_outcome(struct jit_names *names, struct jit_watched *watched,
			   struct jit_outcome outcome)
{
	names->sink.counters[JIT_FILES_REFUSED] += MIN(outcome.files_refused, 2 * CODE_FORMATS);
	names->sink.counters[JIT_NAMES_EVICTED] += jit_code_take_evicted(&watched->code);
	jit_schedule_done(&watched->schedule, outcome);
	if (watched->schedule.has_more)
		watched->code.is_behind = true;
	else
		jit_code_settle(&watched->code, &names->sink);
	if (!watched->code.misses.count)
		watched->schedule.needs_reread = false;
	watched->parser_bytes = (size_t)outcome.parser_kilobytes * 1024;
	jit_watchlist_charge(&names->watchlist, watched);
	if (outcome.flags & JIT_FORGOTTEN) {
		jit_watchlist_retire(&names->watchlist, watched);
		return;
	}
	/* Readers alone fill the budget, which takes many files that stop inside huge records. */
	if (!jit_watchlist_trim(&names->watchlist) && watched->parser_bytes) {
		names->sink.counters[JIT_FILES_REFUSED]++;
		end(names, watched);
	}
	jit_watchlist_move(&names->watchlist, watched, JIT_RESTING);
	queue_if_due(names, watched, now());
}

static bool handle_reply(struct jit_names *names, struct jit_reply *reply)
{
	struct jit_watched *watched = names->watchlist.slots[reply->header.slot];
	struct code_event event;

	if (!watched || (watched->state != JIT_ASKED && watched->state != JIT_STALLED))
		return false;
	watched->code.now_ns = now();
	if (reply->kind == JIT_DONE) {
		handle_outcome(names, watched, reply->outcome);
	} else if (reply->kind == JIT_RESTART) {
		jit_code_restart(&watched->code, reply->header.format);
		jit_watchlist_charge(&names->watchlist, watched);
	}
	while (reply->kind == JIT_DATA && reply->events.left) {
		if (!jit_link_next_event(&reply->events, &event))
			return false;
		jit_code_apply(&watched->code, reply->header.format, event);
		jit_watchlist_charge(&names->watchlist, watched);
		jit_watchlist_trim(&names->watchlist);
	}
	return true;
}

static void receive_replies(struct jit_names *names)
{
	for (int i = 0; i < REPLIES_PER_SERVICE && names->link.is_running; i++) {
		struct jit_reply reply;
		enum helper_receipt receipt = jit_link_receive(&names->link, &reply);

		if (receipt == HELPER_NOTHING_YET)
			return;
		if (receipt != HELPER_RECEIVED || !handle_reply(names, &reply))
			recover(names);
	}
}

static void sweep(struct jit_names *names, int64_t now_ns)
{
	struct jit_watched *watched, *next;

	names->swept_ns = now_ns;
	HASH_ITER(hh, names->watchlist.by_key, watched, next) {
		int64_t asked_ns = watched->schedule.asked_ns;

		if (watched->state == JIT_ASKED && now_ns - asked_ns > STALLED_NS)
			jit_watchlist_move(&names->watchlist, watched, JIT_STALLED);
		if (watched->state == JIT_RETIRED &&
		    now_ns - MAX(asked_ns, watched->sampled_ns) > LINGER_NS)
			jit_watchlist_remove(&names->watchlist, watched);
		else
			queue_if_due(names, watched, now_ns);
	}
	if (!names->watchlist.by_key && now_ns - names->used_ns > IDLE_HELPERS_NS)
		stop_helpers(names);
}

void jit_names_service(struct jit_names *names)
{
	struct epoll_event events[64];
	int count = epoll_wait(names->watchlist.epoll, events, COUNT_OF(events), 0);

	for (int i = 0; i < count; i++) {
		if (events[i].data.ptr)
			end(names, events[i].data.ptr);
	}
	receive_replies(names);
	if (now() - names->swept_ns >= SWEEP_PAUSE_NS)
		sweep(names, now());
	send_requests(names);
}

/* A process that has a new key has run exec, and its files now describe the new program. */
static void end_earlier_programs(struct jit_names *names, const struct jit_watched *latest)
{
	struct jit_watched *watched, *next;

	HASH_ITER(hh, names->watchlist.by_key, watched, next) {
		if (watched != latest && watched->process.pid == latest->process.pid)
			end(names, watched);
	}
}

void jit_names_watch(struct jit_names *names, const struct jit_process *process)
{
	struct jit_watched *watched = jit_watchlist_find(&names->watchlist, process->key);

	if (!watched) {
		watched = jit_watchlist_add(&names->watchlist, process);
		if (!watched) {
			names->sink.counters[JIT_NAMES_EVICTED]++;
			return;
		}
		end_earlier_programs(names, watched);
		send_requests(names);
	}
	watched->process = *process;
	watched->sampled_ns = now();
}

bool jit_names_are_current(struct jit_names *names, uint64_t process, int64_t time_ns)
{
	struct jit_watched *watched = jit_watchlist_find(&names->watchlist, process);

	if (!watched || watched->state == JIT_RETIRED || watched->state == JIT_STALLED)
		return true;

	struct jit_schedule *schedule = &watched->schedule;

	/* Holding samples gains nothing if there is no file, or a long one: late names follow. */
	if (schedule->current_ns >= time_ns || watched->code.is_behind ||
	    (schedule->current_ns && !schedule->has_file))
		return true;
	if (schedule->asked_ns < time_ns) {
		schedule->is_wanted = true;
		queue_if_due(names, watched, now());
		send_requests(names);
	}
	return false;
}

bool jit_names_have_file(struct jit_names *names, uint64_t process)
{
	const struct jit_watched *watched = jit_watchlist_find(&names->watchlist, process);

	return watched && watched->schedule.has_file;
}

bool jit_names_find(struct jit_names *names, uint64_t process, uint64_t address, int64_t time_ns,
		    struct jit_symbol *out)
{
	struct jit_watched *watched = jit_watchlist_find(&names->watchlist, process);

	if (!watched)
		return false;
	if (jit_code_find(&watched->code, address, time_ns, out))
		return true;
	if (watched->code.has_new_miss && watched->code.is_lacking)
		watched->schedule.needs_reread = true;
	watched->code.has_new_miss = false;
	jit_watchlist_charge(&names->watchlist, watched);
	jit_watchlist_trim(&names->watchlist);
	return false;
}

int jit_names_fd(const struct jit_names *names)
{
	return names->watchlist.epoll;
}

void jit_names_finish(struct jit_names *names, int timeout_ms)
{
	int64_t deadline_ms = clock_monotonic_ms() + timeout_ms;
	struct pollfd ready = { .fd = names->watchlist.epoll, .events = POLLIN };
	struct jit_watched *watched, *next;

	HASH_ITER(hh, names->watchlist.by_key, watched, next)
		end(names, watched);
	send_requests(names);
	for (int64_t left_ms = timeout_ms;
	     left_ms > 0 && (names->watchlist.queue || names->watchlist.asked_count ||
			     names->watchlist.stalled_count);
	     left_ms = deadline_ms - clock_monotonic_ms()) {
		poll(&ready, 1, (int)MIN(left_ms, SWEEP_PAUSE_NS / NS_PER_MS));
		jit_names_service(names);
	}
}

struct error *jit_names_create(size_t memory_limit, struct jit_sink sink, struct jit_names **out)
{
	int epoll = epoll_create1(EPOLL_CLOEXEC);

	if (epoll < 0)
		return error_os(errno, "preparing to name JIT code");
	*out = memory_allocate(1, sizeof(**out));
	(*out)->sink = sink;
	(*out)->watchlist.counters = sink.counters;
	(*out)->watchlist.epoll = epoll;
	(*out)->watchlist.budget_bytes =
		MAX(memory_limit, HELPERS_BYTES + LEAST_BUDGET_BYTES) - HELPERS_BYTES;
	return NULL;
}

void jit_names_destroy(struct jit_names *names)
{
	if (!names)
		return;
	for (size_t slot = 0; slot < JIT_SLOTS; slot++) {
		if (names->watchlist.slots[slot])
			jit_watchlist_remove(&names->watchlist, names->watchlist.slots[slot]);
	}
	stop_helpers(names);
	close(names->watchlist.epoll);
	free(names);
}
