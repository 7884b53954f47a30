/* The processes of --pid: when they have all ended, and whether their children do the work. */
#pragma once

#include "base/error.h"
#include "sampler/settings.h"

/* Zeroed has none. */
struct targets {
	ARRAY(int) running; /* Their pidfds. */
	int64_t opened_ms;
	int64_t next_look_ms;                 /* 0 if no hint is to be given. */
	uint64_t own_ticks, descendant_ticks; /* CPU time before the recording. */
};

/* Replaces what @targets held. If it held any, some of the processes may have ended since. */
struct error *targets_open(const struct capture_settings *settings, struct targets *targets);
void targets_release(struct targets *targets);

/* Becomes readable when targets_drop_ended() should be called. -1 if there are none. */
int targets_fd(const struct targets *targets);
/* Returns whether any may still be running. */
bool targets_drop_ended(struct targets *targets);
/* Logs a hint, once, if busy descendants are left out. It looks seldom, unless @is_last. */
void targets_check_descendants(struct targets *targets, const struct capture_settings *settings,
			       bool is_last);
