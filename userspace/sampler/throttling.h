/*
 * What the kernel's throttling of one CPU's event has cost.
 *
 * The kernel counts an event's interrupts, stops the event at a limit, and at the next tick starts
 * it again and clears the count. An idle CPU has no tick, so it reaches any limit in the end, and
 * stays stopped until it has been busy for up to a tick. A gap is therefore no loss in itself.
 * The interrupt that opens it still runs the sampler, so the gap holds a sample exactly if the CPU
 * was then running something in scope. Only such a gap counts, and for a tick at most, since a
 * longer one means that the CPU went idle.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"

struct throttling_gap {
	uint64_t since_ns;
	uint64_t until_ns; /* UINT64_MAX while the event is stopped. */
	bool is_in_scope;
};

/* Set @tick_ns, and leave the rest zero. All times are of the monotonic clock. */
struct throttling {
	uint64_t tick_ns;
	uint64_t lost_ns;
	ARRAY(struct throttling_gap) gaps;
	size_t passed; /* The gaps before this ended before the last sample. */
};

void throttling_release(struct throttling *throttling);
void throttling_begin_gap(struct throttling *throttling, uint64_t time_ns);
void throttling_end_gap(struct throttling *throttling, uint64_t time_ns);
/* Takes the CPU's samples in order, each after the gaps that began before it. */
void throttling_note_sample(struct throttling *throttling, uint64_t time_ns);
/* Whether the event is stopped for want of a tick, and not because it fires too often. */
bool throttling_is_needless(const struct throttling *throttling);
