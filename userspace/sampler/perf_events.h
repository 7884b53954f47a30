/* The events that `record --event` can sample, by perf's names. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct perf_event_kind {
	const char *name;
	const char *alias; /* NULL if it has none. */
	uint32_t type;     /* These two as in struct perf_event_attr. */
	uint32_t config;
	uint64_t period; /* The default. 0 for a clock, whose period follows from the frequency. */
};

/* The CPU's clock. */
extern const struct perf_event_kind *const default_perf_event;

/* An unknown name is a usage error that lists the known ones. */
struct error *perf_event_find(const char *name, const struct perf_event_kind **out);
bool perf_event_is_hardware(const struct perf_event_kind *event);

static inline bool perf_event_is_clock(const struct perf_event_kind *event)
{
	return !event->period;
}
