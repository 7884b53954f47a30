/* The JIT processes that are being watched, and the memory budget that they share. */
#pragma once

#include <uthash.h>

#include "runtimes/jitfiles/jit_code.h"
#include "runtimes/jitfiles/jit_schedule.h"

enum jit_state {
	JIT_RESTING,
	JIT_QUEUED,
	JIT_ASKED,
	JIT_STALLED, /* Asked long ago. */
	JIT_RETIRED, /* The helpers hold nothing of it any more. */
};

struct jit_watched {
	struct jit_process process;
	struct jit_schedule schedule;
	struct jit_code code;
	enum jit_state state;
	uint32_t slot;
	int exit_watch;   /* A pidfd, or -1. */
	unsigned crashes; /* Of a helper, while it was being read. */
	size_t parser_bytes;
	size_t charged_bytes;
	int64_t sampled_ns;
	struct jit_watched *prev, *next; /* In the queue, or among the stalled. */
	UT_hash_handle hh;
};

/* Set epoll, budget_bytes and counters, and leave the rest zero. */
struct jit_watchlist {
	int epoll; /* A process that exits is an event that points at it. */
	size_t budget_bytes;
	uint64_t *counters;
	size_t charged_bytes;
	struct jit_watched *by_key, *queue, *stalled;
	unsigned asked_count, stalled_count, exit_watches;
	struct jit_watched *slots[JIT_SLOTS];
};

/* The process starts in the queue. NULL if there is no room. */
struct jit_watched *jit_watchlist_add(struct jit_watchlist *watchlist,
				      const struct jit_process *process);
struct jit_watched *jit_watchlist_find(const struct jit_watchlist *watchlist, uint64_t key);
void jit_watchlist_move(struct jit_watchlist *watchlist, struct jit_watched *watched,
			enum jit_state state);
unsigned jit_watchlist_count_stalled(const struct jit_watchlist *watchlist, uint32_t uid);
void jit_watchlist_unwatch_exit(struct jit_watchlist *watchlist, struct jit_watched *watched);
void jit_watchlist_retire(struct jit_watchlist *watchlist, struct jit_watched *watched);
void jit_watchlist_remove(struct jit_watchlist *watchlist, struct jit_watched *watched);

/* Call whenever what @watched holds has changed. */
void jit_watchlist_charge(struct jit_watchlist *watchlist, struct jit_watched *watched);
/* Evicts names until all fits the budget. Returns false if evicting cannot do that. */
bool jit_watchlist_trim(struct jit_watchlist *watchlist);
