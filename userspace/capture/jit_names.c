/*
 * Keeps track of JIT processes: sends the requests that their schedules call for, files the
 * replies, and holds all of them together within the memory cap.
 */
#include "capture/jit_names.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/pidfd.h>
#include <uthash.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/log.h"
#include "capture/jit_code.h"
#include "capture/jit_link.h"
#include "capture/jit_schedule.h"

#define SWEEP_PAUSE_NS (50 * NS_PER_MS)
#define STALLED_NS (500 * NS_PER_MS)
/* A process's last samples are still on their way when it exits. */
#define LINGER_NS (4 * NS_PER_SECOND)
#define RESTART_PAUSE_NS NS_PER_SECOND
#define IDLE_HELPERS_NS (60 * NS_PER_SECOND)

enum {
	HELPERS_BYTES = 3 << 20,
	PROCESS_BYTES = 1024, /* Here and in the fetcher. */
	LEAST_BUDGET_BYTES = 256 << 10,
	EXIT_WATCHES = 256,    /* Each is a descriptor. Other processes are polled. */
	BRISK_REQUESTS = 8,    /* Under way, not counting stalled ones. */
	STALLED_PER_USER = 32, /* So that one user cannot tie up every thread. */
	REPLIES_PER_SERVICE = 64,
	CRASHES_PER_PROCESS = 3,
};

struct watched {
	struct jit_process process;
	struct jit_schedule schedule;
	struct jit_code code;
	enum {
		RESTING,
		QUEUED,
		ASKED,
		STALLED,
		RETIRED, /* The helpers hold nothing of it any more. */
	} state;
	uint32_t slot;
	int exit_watch;
	unsigned crashes; /* Of a helper, while it was being read. */
	size_t parser_bytes;
	size_t charged_bytes;
	int64_t sampled_ns;
	struct watched *prev, *next; /* In the queue, or among the stalled. */
	UT_hash_handle hh;
};

struct jit_names {
	struct jit_sink sink;
	struct watched *by_key, *queue, *stalled;
	struct watched *slots[JIT_SLOTS];
	size_t budget_bytes, charged_bytes;
	unsigned asked_count, stalled_count, exit_watches;
	int64_t swept_ns, started_ns, used_ns;
	bool has_complained;
	int epoll;
	struct jit_link link;
};

static int64_t now(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

static struct watched *find_watched(const struct jit_names *names, uint64_t key)
{
	struct watched *watched;

	HASH_FIND(hh, names->by_key, &key, sizeof(key), watched);
	return watched;
}

static void set_state(struct jit_names *names, struct watched *watched, unsigned state)
{
	if (watched->state == QUEUED)
		DL_DELETE(names->queue, watched);
	if (watched->state == STALLED)
		DL_DELETE(names->stalled, watched);
	names->asked_count += (state == ASKED) - (watched->state == ASKED);
	names->stalled_count += (state == STALLED) - (watched->state == STALLED);
	watched->state = state;
	/* A process that is new, or has just exited, may not leave its files around for long. */
	if (state == QUEUED && (!watched->schedule.asked_ns || watched->schedule.is_ending))
		DL_PREPEND(names->queue, watched);
	else if (state == QUEUED)
		DL_APPEND(names->queue, watched);
	if (state == STALLED)
		DL_APPEND(names->stalled, watched);
}

static void charge(struct jit_names *names, struct watched *watched)
{
	names->charged_bytes -= watched->charged_bytes;
	watched->charged_bytes =
		PROCESS_BYTES + watched->parser_bytes + jit_code_memory(&watched->code);
	names->charged_bytes += watched->charged_bytes;
}

/* The largest gives way, so that no process can push out the names of a smaller one. */
static struct watched *choose_victim(const struct jit_names *names)
{
	struct watched *watched, *next, *victim = NULL;
	size_t most = PROCESS_BYTES;

	HASH_ITER(hh, names->by_key, watched, next) {
		size_t weight = jit_code_memory(&watched->code);

		if (watched->state == RETIRED && weight > PROCESS_BYTES)
			weight *= 4;
		if (weight > most) {
			most = weight;
			victim = watched;
		}
	}
	return victim;
}

/* Returns false if there is nothing left to evict. */
static bool keep_within_budget(struct jit_names *names)
{
	while (names->charged_bytes > names->budget_bytes) {
		struct watched *victim = choose_victim(names);

		if (!victim)
			return false;
		jit_code_shrink(&victim->code);
		names->sink.counters[JIT_NAMES_EVICTED] += jit_code_take_evicted(&victim->code);
		charge(names, victim);
	}
	return true;
}

static void stop_exit_watch(struct jit_names *names, struct watched *watched)
{
	if (watched->exit_watch < 0)
		return;
	epoll_ctl(names->epoll, EPOLL_CTL_DEL, watched->exit_watch, NULL);
	fd_release(&watched->exit_watch);
	names->exit_watches--;
}

/* If the pid is another process's by now, the first look finds that out. */
static void start_exit_watch(struct jit_names *names, struct watched *watched)
{
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = watched };
	AUTO(fd_release)
	int fd = names->exit_watches < EXIT_WATCHES ? pidfd_open((pid_t)watched->process.pid, 0)
						    : -1;

	if (fd < 0 || epoll_ctl(names->epoll, EPOLL_CTL_ADD, fd, &event))
		return;
	watched->exit_watch = fd_take(&fd);
	watched->schedule.has_exit_watch = true;
	names->exit_watches++;
}

static void retire(struct jit_names *names, struct watched *watched)
{
	stop_exit_watch(names, watched);
	set_state(names, watched, RETIRED);
	watched->parser_bytes = 0;
	charge(names, watched);
}

static void forget(struct jit_names *names, struct watched *watched)
{
	retire(names, watched);
	names->charged_bytes -= watched->charged_bytes;
	names->slots[watched->slot] = NULL;
	HASH_DELETE(hh, names->by_key, watched);
	jit_code_release(&watched->code);
	free(watched);
}

static void queue_if_due(struct jit_names *names, struct watched *watched, int64_t now_ns)
{
	if (watched->state == RESTING &&
	    jit_schedule_is_due(&watched->schedule, watched->code.misses.count, now_ns))
		set_state(names, watched, QUEUED);
}

static void end(struct jit_names *names, struct watched *watched)
{
	stop_exit_watch(names, watched);
	if (!watched->schedule.has_exited)
		watched->schedule.is_ending = true;
	queue_if_due(names, watched, now());
}

static void stop_helpers(struct jit_names *names)
{
	if (names->link.is_running)
		epoll_ctl(names->epoll, EPOLL_CTL_DEL, names->link.parser.socket, NULL);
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

	if (!err && epoll_ctl(names->epoll, EPOLL_CTL_ADD, names->link.parser.socket, &event)) {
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
	struct watched *watched, *next;

	stop_helpers(names);
	HASH_ITER(hh, names->by_key, watched, next) {
		if (watched->state == RETIRED)
			continue;
		watched->crashes += watched->state == ASKED || watched->state == STALLED;
		if (watched->crashes == CRASHES_PER_PROCESS) {
			names->sink.counters[JIT_FILES_REFUSED]++;
			retire(names, watched);
			continue;
		}
		watched->schedule.asked_ns = 0;
		set_state(names, watched, QUEUED);
	}
}

static bool has_too_many_stalled(const struct jit_names *names, uint32_t uid)
{
	const struct watched *watched;
	unsigned count = 0;

	DL_FOREACH(names->stalled, watched)
		count += watched->process.uid == uid;
	return count >= STALLED_PER_USER;
}

static bool ask(struct jit_names *names, struct watched *watched, int64_t now_ns)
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
	set_state(names, watched, ASKED);
	return true;
}

static void send_requests(struct jit_names *names)
{
	while (names->queue && names->asked_count < BRISK_REQUESTS &&
	       names->asked_count + names->stalled_count < JIT_REQUESTS_LIMIT) {
		if (has_too_many_stalled(names, names->queue->process.uid))
			set_state(names, names->queue, RESTING);
		else if (!ask(names, names->queue, now()))
			return;
	}
}

static void handle_outcome(struct jit_names *names, struct watched *watched,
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
	charge(names, watched);
	if (outcome.flags & JIT_FORGOTTEN) {
		retire(names, watched);
		return;
	}
	/* Readers alone fill the budget, which takes many files that stop inside huge records. */
	if (!keep_within_budget(names) && watched->parser_bytes) {
		names->sink.counters[JIT_FILES_REFUSED]++;
		end(names, watched);
	}
	set_state(names, watched, RESTING);
	queue_if_due(names, watched, now());
}

static bool handle_reply(struct jit_names *names, struct jit_reply *reply)
{
	struct watched *watched = names->slots[reply->header.slot];
	struct code_event event;

	if (!watched || (watched->state != ASKED && watched->state != STALLED))
		return false;
	watched->code.now_ns = now();
	if (reply->header.kind == JIT_DONE) {
		handle_outcome(names, watched, reply->outcome);
	} else if (reply->header.kind == JIT_RESTART) {
		jit_code_restart(&watched->code, reply->header.format);
		charge(names, watched);
	}
	while (reply->header.kind == JIT_DATA && reply->events.left) {
		if (!jit_link_next_event(&reply->events, &event))
			return false;
		jit_code_apply(&watched->code, reply->header.format, event);
		charge(names, watched);
		keep_within_budget(names);
	}
	return true;
}

static void receive_replies(struct jit_names *names)
{
	for (int i = 0; i < REPLIES_PER_SERVICE && names->link.is_running; i++) {
		struct jit_reply reply;
		enum jit_receipt receipt = jit_link_receive(&names->link, &reply);

		if (receipt == JIT_NOTHING)
			return;
		if (receipt == JIT_BROKEN || !handle_reply(names, &reply))
			recover(names);
	}
}

static void sweep(struct jit_names *names, int64_t now_ns)
{
	struct watched *watched, *next;

	names->swept_ns = now_ns;
	HASH_ITER(hh, names->by_key, watched, next) {
		int64_t asked_ns = watched->schedule.asked_ns;

		if (watched->state == ASKED && now_ns - asked_ns > STALLED_NS)
			set_state(names, watched, STALLED);
		if (watched->state == RETIRED &&
		    now_ns - MAX(asked_ns, watched->sampled_ns) > LINGER_NS)
			forget(names, watched);
		else
			queue_if_due(names, watched, now_ns);
	}
	if (!names->by_key && now_ns - names->used_ns > IDLE_HELPERS_NS)
		stop_helpers(names);
}

void jit_names_service(struct jit_names *names)
{
	struct epoll_event events[64];
	int count = epoll_wait(names->epoll, events, COUNT_OF(events), 0);

	for (int i = 0; i < count; i++) {
		if (events[i].data.ptr)
			end(names, events[i].data.ptr);
	}
	receive_replies(names);
	if (now() - names->swept_ns >= SWEEP_PAUSE_NS)
		sweep(names, now());
	send_requests(names);
}

/* Processes take at most a quarter of the budget, which leaves the rest for their names. */
static struct watched *admit(struct jit_names *names, const struct jit_process *process)
{
	size_t slots = MIN(JIT_SLOTS, names->budget_bytes / 4 / PROCESS_BYTES);
	uint32_t slot = 0;

	while (slot < slots && names->slots[slot])
		slot++;
	if (slot == slots)
		return NULL;

	struct watched *watched = memory_allocate(1, sizeof(*watched));

	*watched = (struct watched){ .process = *process,
				     .schedule = jit_schedule_start(now()),
				     .code.process = process->key,
				     .slot = slot,
				     .exit_watch = -1 };
	names->slots[slot] = watched;
	HASH_ADD(hh, names->by_key, process.key, sizeof(process->key), watched);
	charge(names, watched);
	start_exit_watch(names, watched);
	set_state(names, watched, QUEUED);
	return watched;
}

/* A process that has a new key has run exec, and its files now describe the new program. */
static void end_earlier_programs(struct jit_names *names, const struct watched *latest)
{
	struct watched *watched, *next;

	HASH_ITER(hh, names->by_key, watched, next) {
		if (watched != latest && watched->process.pid == latest->process.pid)
			end(names, watched);
	}
}

void jit_names_watch(struct jit_names *names, const struct jit_process *process)
{
	struct watched *watched = find_watched(names, process->key);

	if (!watched) {
		watched = admit(names, process);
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
	struct watched *watched = find_watched(names, process);

	if (!watched || watched->state == RETIRED || watched->state == STALLED)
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

bool jit_names_find(struct jit_names *names, uint64_t process, uint64_t address, int64_t time_ns,
		    struct jit_symbol *out)
{
	struct watched *watched = find_watched(names, process);

	if (!watched)
		return false;
	if (jit_code_find(&watched->code, address, time_ns, out))
		return true;
	if (watched->code.has_new_miss && watched->code.is_lacking)
		watched->schedule.needs_reread = true;
	watched->code.has_new_miss = false;
	charge(names, watched);
	keep_within_budget(names);
	return false;
}

int jit_names_fd(const struct jit_names *names)
{
	return names->epoll;
}

void jit_names_finish(struct jit_names *names, int timeout_ms)
{
	int64_t deadline_ms = clock_monotonic_ms() + timeout_ms;
	struct pollfd ready = { .fd = names->epoll, .events = POLLIN };
	struct watched *watched, *next;

	HASH_ITER(hh, names->by_key, watched, next)
		end(names, watched);
	send_requests(names);
	for (int64_t left_ms = timeout_ms;
	     left_ms > 0 && (names->queue || names->asked_count || names->stalled_count);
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
	(*out)->epoll = epoll;
	(*out)->budget_bytes =
		MAX(memory_limit, HELPERS_BYTES + LEAST_BUDGET_BYTES) - HELPERS_BYTES;
	return NULL;
}

void jit_names_destroy(struct jit_names *names)
{
	if (!names)
		return;
	for (size_t slot = 0; slot < JIT_SLOTS; slot++) {
		if (names->slots[slot])
			forget(names, names->slots[slot]);
	}
	stop_helpers(names);
	close(names->epoll);
	free(names);
}
