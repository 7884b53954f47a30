/* Stretches of time that a thread spent off the CPU. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The values are stored: add to the end. */
enum wait_reason {
	REASON_RUNNING,  /* That of CPU samples. No span has it. */
	REASON_RUNNABLE, /* No CPU was free. */
	REASON_THROTTLED,
	REASON_LOCK,
	REASON_DISK,
	REASON_NETWORK,
	REASON_PIPE,
	REASON_POLL,
	REASON_SLEEP,
	REASON_CHILD,
	REASON_MEMORY,
	REASON_STOPPED,
	REASON_OTHER,
	WAIT_REASONS,
};

/* The end of a span that lasts until it is ended, or else until its segment does. */
#define SPAN_OPEN INT64_MAX

/*
 * A thread that is blocked has one open span. Time that it was runnable or throttled is measured,
 * and comes as closed spans that end at a visit, so those can overlap its others.
 */
struct span {
	int64_t start_ms, end_ms; /* Since the Unix epoch. The end is excluded. */
	/* When the wait began, which may be before the segment or the recording did. */
	int64_t since_ms;
	uint32_t thread;
	uint32_t stack;
	uint32_t reason;
	/* In thinned history, the sum of short waits somewhere in its minute, and not one wait. */
	bool is_total;
};

/* Such as "lock". */
const char *reason_name(enum wait_reason reason);
