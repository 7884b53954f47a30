/* One capture feeding one store, under one configuration. */
#pragma once

#include "agent/config.h"
#include "agent/cost.h"

struct recorder;

struct recorder_totals {
	uint64_t samples, lost;
};

/* The arguments must outlive the recorder, which keeps @cost and @totals up to date. */
struct error *recorder_start(const struct config *config, struct cost *cost,
			     struct recorder_totals *totals, struct recorder **out);
/* Stores all that was sampled, and frees @recorder. */
struct error *recorder_stop(struct recorder *recorder);

/* Whether its store has gone, and it may not make another. */
bool recorder_is_shut_out(const struct recorder *recorder);
/* Readable when recorder_service() should not wait for its time. */
int recorder_fd(const struct recorder *recorder);
/* Drains, and flushes if that is due. Returns the milliseconds until it is next due. */
int recorder_service(struct recorder *recorder);
