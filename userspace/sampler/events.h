/* The perf event on each CPU that runs the sampler, and what the kernel reports through them. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "symbols/kallsyms.h"

struct events;

/* Sampling starts here, and ends with events_close(). */
struct error *events_open(int program, uint64_t period_ns, struct events **out);
void events_close(struct events *events);
DEFINE_RELEASE(events, events_close)

/* Opens an event on each CPU that has come online, or has been offline, since the last call. */
struct error *events_revive(struct events *events);
/* Tells @symbols of kernel code that came or went. Returns the samples lost to throttling. */
uint64_t events_read_notices(struct events *events, struct kallsyms *symbols);
