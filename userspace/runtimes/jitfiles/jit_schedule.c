#include "runtimes/jitfiles/jit_schedule.h"

#include <sys/param.h>

#include "base/clock.h"

#define LEAST_PAUSE_NS (50 * NS_PER_MS)
#define MOST_PAUSE_NS (4 * NS_PER_SECOND)
/* A process that is gone before its first samples are named must be searched without them. */
#define YOUTH_NS NS_PER_SECOND
/* Well within the time for which the agent holds a sample. */
#define MOST_HOLD_NS (800 * NS_PER_MS)
/* A file may be a terabyte of holes, so past a generous burst it is read slowly. */
#define BURST_BYTES (INT64_C(512) << 20)
#define NS_PER_CREDITED_BYTE 250
/* Going back for evicted names reads at most 100 kB a second on average. */
#define LEAST_REREAD_PAUSE_NS (5 * NS_PER_SECOND)
#define NS_PER_REREAD_BYTE 10000

struct jit_schedule jit_schedule_start(int64_t now_ns)
{
	return (struct jit_schedule){ .first_seen_ns = now_ns,
				      .reread_ns = now_ns,
				      .pause_ns = LEAST_PAUSE_NS,
				      .credit = BURST_BYTES };
}

static int64_t credit_at(const struct jit_schedule *schedule, int64_t now_ns)
{
	return MIN(BURST_BYTES,
		   schedule->credit + (now_ns - schedule->asked_ns) / NS_PER_CREDITED_BYTE);
}

bool jit_schedule_is_due(const struct jit_schedule *schedule, bool has_misses, int64_t now_ns)
{
	int64_t waited = now_ns - schedule->asked_ns;

	if (!schedule->asked_ns || schedule->is_ending)
		return true;
	if (schedule->has_more)
		return schedule->has_exited || credit_at(schedule, now_ns) > 0;
	if (schedule->has_exited)
		return true;
	if (schedule->is_wanted)
		return waited >= MIN(schedule->pause_ns, MOST_HOLD_NS);
	if (has_misses || (!schedule->has_file && now_ns - schedule->first_seen_ns < YOUTH_NS))
		return waited >= schedule->pause_ns;
	return !schedule->has_exit_watch && waited >= MOST_PAUSE_NS;
}

/* A search reads all the process's mappings. Most files appear early in a process's life. */
static bool is_search_due(const struct jit_schedule *schedule, int64_t now_ns)
{
	int64_t pause = MIN((now_ns - schedule->first_seen_ns) / 4, 2 * MOST_PAUSE_NS);

	return now_ns - schedule->searched_ns >= pause;
}

static bool is_reread_due(const struct jit_schedule *schedule, int64_t now_ns)
{
	if (schedule->has_exited)
		return !schedule->was_reread_at_exit;
	return now_ns - schedule->reread_ns >=
	       MAX(LEAST_REREAD_PAUSE_NS, (int64_t)schedule->file_bytes * NS_PER_REREAD_BYTE);
}

uint32_t jit_schedule_flags(const struct jit_schedule *schedule, bool has_misses, int64_t now_ns)
{
	if (!schedule->asked_ns || schedule->is_ending)
		return JIT_SEARCH;
	if (schedule->has_exited && credit_at(schedule, now_ns) <= 0)
		return JIT_FORGET;
	if (schedule->has_more)
		return 0;
	if (schedule->needs_reread && has_misses && is_reread_due(schedule, now_ns))
		return JIT_REREAD;
	if (schedule->has_exited)
		return JIT_FORGET;
	if (is_search_due(schedule, now_ns))
		return JIT_SEARCH;
	return schedule->has_exit_watch ? 0 : JIT_CHECK_LIFE;
}

void jit_schedule_sent(struct jit_schedule *schedule, uint32_t flags, int64_t now_ns)
{
	schedule->credit = credit_at(schedule, now_ns);
	schedule->asked_ns = now_ns;
	schedule->has_exited |= schedule->is_ending;
	schedule->is_wanted = schedule->is_ending = false;
	if (flags & JIT_SEARCH)
		schedule->searched_ns = now_ns;
	if (flags & JIT_REREAD) {
		schedule->reread_ns = now_ns;
		schedule->file_bytes = 0;
		schedule->needs_reread = false;
		schedule->was_reread_at_exit = schedule->has_exited;
	}
}

void jit_schedule_done(struct jit_schedule *schedule, struct jit_outcome outcome)
{
	schedule->credit -= outcome.bytes_read;
	schedule->file_bytes =
		MIN(schedule->file_bytes + outcome.bytes_read, (uint64_t)BURST_BYTES);
	schedule->pause_ns =
		outcome.bytes_read ? LEAST_PAUSE_NS : MIN(schedule->pause_ns * 2, MOST_PAUSE_NS);
	schedule->has_file = outcome.flags & JIT_HAS_FILE;
	schedule->has_more = outcome.flags & JIT_HAS_MORE;
	if (outcome.flags & JIT_EXITED)
		schedule->has_exited = true;
	if (!schedule->has_more)
		schedule->current_ns = schedule->asked_ns;
}
