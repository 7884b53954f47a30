#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_MS INT64_C(1000000)
#define NS_PER_SECOND INT64_C(1000000000)
#define MS_PER_SECOND INT64_C(1000)

static inline int64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

static inline int64_t clock_monotonic_ms(void)
{
	return clock_ns(CLOCK_MONOTONIC) / NS_PER_MS;
}

/* Since the Unix epoch. */
static inline int64_t clock_wall_ms(void)
{
	return clock_ns(CLOCK_REALTIME) / NS_PER_MS;
}

/* The wall time at which the monotonic clock was zero. It changes only with a step or a suspend. */
static inline int64_t clock_boot_wall_ms(void)
{
	for (;;) {
		int64_t before = clock_ns(CLOCK_MONOTONIC), wall = clock_ns(CLOCK_REALTIME);

		/* Else we were preempted between the two. */
		if (clock_ns(CLOCK_MONOTONIC) - before < NS_PER_MS)
			return (wall - before) / NS_PER_MS;
	}
}
