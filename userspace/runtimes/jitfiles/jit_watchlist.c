#include "runtimes/jitfiles/jit_watchlist.h"

#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/pidfd.h>
#include <utlist.h>

#include "base/clock.h"

enum {
	PROCESS_BYTES = 1024, /* Here and in the fetcher. */
	EXIT_WATCHES = 256,   /* Each is a descriptor. Other processes are polled. */
};

struct jit_watched *jit_watchlist_find(const struct jit_watchlist *watchlist, uint64_t key)
{
	struct jit_watched *watched;

	HASH_FIND(hh, watchlist->by_key, &key, sizeof(key), watched);
	return watched;
}

void jit_watchlist_move(struct jit_watchlist *watchlist, struct jit_watched *watched,
			enum jit_state state)
{
	if (watched->state == JIT_QUEUED)
		DL_DELETE(watchlist->queue, watched);
	if (watched->state == JIT_STALLED)
		DL_DELETE(watchlist->stalled, watched);
	watchlist->asked_count += (state == JIT_ASKED) - (watched->state == JIT_ASKED);
	watchlist->stalled_count += (state == JIT_STALLED) - (watched->state == JIT_STALLED);
	watched->state = state;
	/* A process that is new, or has just exited, may not leave its files around for long. */
	if (state == JIT_QUEUED && (!watched->schedule.asked_ns || watched->schedule.is_ending))
		DL_PREPEND(watchlist->queue, watched);
	else if (state == JIT_QUEUED)
		DL_APPEND(watchlist->queue, watched);
	if (state == JIT_STALLED)
		DL_APPEND(watchlist->stalled, watched);
}

unsigned jit_watchlist_count_stalled(const struct jit_watchlist *watchlist, uint32_t uid)
{
	const struct jit_watched *watched;
	unsigned count = 0;

	DL_FOREACH(watchlist->stalled, watched)
		count += watched->process.uid == uid;
	return count;
}

void jit_watchlist_charge(struct jit_watchlist *watchlist, struct jit_watched *watched)
{
	watchlist->charged_bytes -= watched->charged_bytes;
	watched->charged_bytes =
		PROCESS_BYTES + watched->parser_bytes + jit_code_memory(&watched->code);
	watchlist->charged_bytes += watched->charged_bytes;
}

/*
 * The largest gives way, so that no process can push out the names of a smaller one. One that has
 * exited counts as larger than it is.
 */
static struct jit_watched *choose_victim(const struct jit_watchlist *watchlist)
{
	struct jit_watched *watched, *next, *victim = NULL;
	size_t most = PROCESS_BYTES;

	HASH_ITER(hh, watchlist->by_key, watched, next) {
		size_t weight = jit_code_memory(&watched->code);

		if (watched->state == JIT_RETIRED && weight > PROCESS_BYTES)
			weight *= 4;
		if (weight > most) {
			most = weight;
			victim = watched;
		}
	}
	return victim;
}

bool jit_watchlist_trim(struct jit_watchlist *watchlist)
{
	while (watchlist->charged_bytes > watchlist->budget_bytes) {
		struct jit_watched *victim = choose_victim(watchlist);

		if (!victim)
			return false;
		jit_code_shrink(&victim->code);
		watchlist->counters[JIT_NAMES_EVICTED] += jit_code_take_evicted(&victim->code);
		jit_watchlist_charge(watchlist, victim);
	}
	return true;
}

/* If the pid is another process's by now, the first look finds that out. */
static void watch_exit(struct jit_watchlist *watchlist, struct jit_watched *watched)
{
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = watched };

	if (watchlist->exit_watches == EXIT_WATCHES)
		return;

	AUTO(fd_release) int fd = pidfd_open((pid_t)watched->process.pid, 0);

	if (fd < 0 || epoll_ctl(watchlist->epoll, EPOLL_CTL_ADD, fd, &event))
		return;
	watched->exit_watch = fd_take(&fd);
	watched->schedule.has_exit_watch = true;
	watchlist->exit_watches++;
}

void jit_watchlist_unwatch_exit(struct jit_watchlist *watchlist, struct jit_watched *watched)
{
	if (watched->exit_watch < 0)
		return;
	epoll_ctl(watchlist->epoll, EPOLL_CTL_DEL, watched->exit_watch, NULL);
	fd_release(&watched->exit_watch);
	watchlist->exit_watches--;
}

/* Processes take at most a quarter of the budget, which leaves the rest for their names. */
struct jit_watched *jit_watchlist_add(struct jit_watchlist *watchlist,
				      const struct jit_process *process)
{
	size_t slots = MIN(JIT_SLOTS, watchlist->budget_bytes / 4 / PROCESS_BYTES);
	uint32_t slot = 0;

	if (HASH_COUNT(watchlist->by_key) == slots)
		return NULL;
	while (watchlist->slots[slot])
		slot++;

	struct jit_watched *watched = memory_allocate(1, sizeof(*watched));

	*watched = (struct jit_watched){ .process = *process,
					 .schedule = jit_schedule_start(clock_ns(CLOCK_MONOTONIC)),
					 .code.process = process->key,
					 .slot = slot,
					 .exit_watch = -1 };
	watchlist->slots[slot] = watched;
	HASH_ADD(hh, watchlist->by_key, process.key, sizeof(process->key), watched);
	jit_watchlist_charge(watchlist, watched);
	watch_exit(watchlist, watched);
	jit_watchlist_move(watchlist, watched, JIT_QUEUED);
	return watched;
}

void jit_watchlist_retire(struct jit_watchlist *watchlist, struct jit_watched *watched)
{
	jit_watchlist_unwatch_exit(watchlist, watched);
	jit_watchlist_move(watchlist, watched, JIT_RETIRED);
	watched->parser_bytes = 0;
	jit_watchlist_charge(watchlist, watched);
}

void jit_watchlist_remove(struct jit_watchlist *watchlist, struct jit_watched *watched)
{
	jit_watchlist_retire(watchlist, watched);
	watchlist->charged_bytes -= watched->charged_bytes;
	watchlist->slots[watched->slot] = NULL;
	HASH_DELETE(hh, watchlist->by_key, watched);
	jit_code_release(&watched->code);
	free(watched);
}
