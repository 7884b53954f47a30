/*
 * Names for JIT code that came after its samples were stored. They go to side files by process,
 * so a query opens only those of the processes that it finds unnamed.
 */
#pragma once

#include "profile/profile.h"
#include "profile/sample.h"
#include "store/block.h"
#include "store/catalog.h"

/* Names waiting to be written. Zeroed is empty. */
struct name_queue {
	ARRAY(struct queued_name) names;
	size_t bytes;
};

struct queued_name {
	struct late_name name;
	size_t order;
};

/* Copies @name. */
void name_queue_add(struct name_queue *queue, const struct late_name *name);
/* Empties @from. */
void name_queue_move(struct name_queue *to, struct name_queue *from);
/* Writes and syncs them, adding to @bytes. On failure it keeps those that were not written. */
struct error *name_queue_write(struct name_queue *queue, const struct catalog *catalog,
			       uint64_t sequence, uint64_t *bytes);
void name_queue_release(struct name_queue *queue);

/*
 * Visits the names of @process that may meet @window, oldest first. Returns whether all could be
 * read. Damage is noted on stderr.
 */
bool late_names_visit(const struct catalog *catalog, uint64_t process, struct window window,
		      void (*visit)(void *context, const struct late_name *name), void *context);
