/*
 * The helpers that read processes' memory. Each user's processes have their own, so that one user
 * can neither stall another's names nor, by taking a helper over, see another's memory.
 */
#pragma once

#include "runtimes/naming/memory_request.h"
#include "runtimes/naming/naming_protocol.h"

enum {
	POOL_SIZE = 16
};

struct pooled_helper {
	struct helper helper;
	uint32_t uid;
	int64_t used_ms;  /* When it was last asked. */
	uint64_t subject; /* The key of what it is being asked about, or 0. */
};

struct helper_pool {
	int poll_fd;
	bool has_complained;
	struct pooled_helper all[POOL_SIZE];
};

/* Gets the answer to a request, or NULL if there will be none. Returns whether it makes sense. */
typedef bool helper_pool_callback(void *context, uint64_t subject, struct helper_message *answer);

/* @poll_fd is an epoll set, to be readable when helper_pool_collect() has work. */
void helper_pool_init(struct helper_pool *pool, int poll_fd);
void helper_pool_release(struct helper_pool *pool);

/* The helper for @uid, which may have yet to start. NULL if it is busy, or all others are. */
struct pooled_helper *helper_pool_find_idle(struct helper_pool *pool, uint32_t uid);
/* Takes the bytes of @request. Returns whether helper_pool_collect() will report on it. */
bool helper_pool_ask(struct helper_pool *pool, struct pooled_helper *member, uint64_t subject,
		     uint32_t kind, struct buffer *request, const struct process_address *address);
/* Never blocks. It also stops helpers that have stalled, or have long been idle. */
void helper_pool_collect(struct helper_pool *pool, helper_pool_callback *callback, void *context);
