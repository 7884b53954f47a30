/*
 * The helpers that read processes' memory. Each user's processes have their own, so that one user
 * can neither stall another's names nor, by taking a helper over, see another's memory.
 */
#pragma once

#include "runtimes/naming/delivery.h"
#include "runtimes/naming/protocol.h"

enum {
	MOST_READERS = 16
};

struct reader {
	struct helper helper;
	uint32_t uid;
	int64_t used_ms;  /* When it was last asked. */
	uint64_t subject; /* The key of what it is being asked about, or 0. */
};

struct readers {
	int poll_fd;
	bool has_complained;
	struct reader all[MOST_READERS];
};

/* Gets the answer to a request, or NULL if there will be none. Returns whether it makes sense. */
typedef bool readers_callback(void *context, uint64_t subject, struct helper_message *answer);

/* @poll_fd is an epoll set, to be readable when readers_collect() has work. */
void readers_init(struct readers *readers, int poll_fd);
void readers_release(struct readers *readers);

/* The helper for @uid, which may have yet to start. NULL if it is busy, or all others are. */
struct reader *readers_find_idle(struct readers *readers, uint32_t uid);
/* Takes the bytes of @request. Returns whether readers_collect() will report on it. */
bool readers_ask(struct readers *readers, struct reader *reader, uint64_t subject, uint32_t kind,
		 struct buffer *request, const struct process_address *address);
/* Never blocks. It also stops helpers that have stalled, or have long been idle. */
void readers_collect(struct readers *readers, readers_callback *callback, void *context);
