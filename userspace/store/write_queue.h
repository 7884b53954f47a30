/* Runs an appender on a thread of its own, so that whoever flushes never waits for the disk. */
#pragma once

#include "store/appender.h"

struct write_queue;

/* The thread alone writes through @appender until the queue is finished. */
struct error *write_queue_start(struct appender *appender, store_listener *listener, void *context,
				struct write_queue **out);
/* Waits until all has been written, and frees @queue, which may be NULL. */
void write_queue_finish(struct write_queue *queue);

/* Whether the flushes that wait have reached the bound on their memory. */
bool write_queue_is_full(const struct write_queue *queue);
/* Takes @flush, full or not. */
void write_queue_add(struct write_queue *queue, struct encoded_flush *flush);
