/*
 * The one protocol between the agent and its helpers, and among helpers. A message is one packet
 * of a SOCK_SEQPACKET socket: a kind, some bytes, and perhaps descriptors. Each job defines its
 * own kinds and what their bytes mean. The agent's sockets never block, and a helper's do. The
 * kernel's default socket buffer has room for a message of 128 KiB.
 */
#pragma once

#include "base/cursor.h"
#include "base/error.h"

enum {
	HELPER_MOST_FDS = 3,
};

/* The only kind that no job may use: the last words of a helper that could not be confined. */
#define HELPER_KIND_UNCONFINED UINT32_MAX

/* A cursor over one variable or array. */
#define HELPER_BYTES(object) cursor_over(&(object), sizeof(object))

struct helper_message {
	uint32_t kind;
	struct cursor bytes;
	struct cursor tail; /* Saves the sender a copy: it arrives as the end of @bytes. */
	size_t fd_count;
	int fds[HELPER_MOST_FDS];
};

/* Where a message is received, and the most that it may hold. */
struct helper_inbox {
	void *bytes;
	size_t capacity;
	size_t most_fds;
};

/* An inbox that is one variable or array, and takes no descriptors. */
#define HELPER_INBOX(object) \
	((struct helper_inbox){ .bytes = &(object), .capacity = sizeof(object) })

enum helper_receipt {
	HELPER_RECEIVED,
	HELPER_NOTHING_YET,
	HELPER_GONE,       /* The other side has closed its end. */
	HELPER_UNCONFINED, /* It could not be confined, and has exited without doing any work. */
	HELPER_BROKEN,     /* The message had no kind, or did not fit the inbox. */
};

/* Makes two connected sockets, which both block. */
struct error *helper_connect(int *one, int *other);
/*
 * Returns false if the other side has gone, or if a socket that never blocks has no room. The
 * descriptors stay the caller's. A confined helper cannot send any.
 */
bool helper_send(int socket, const struct helper_message *message);
/* Sets *out only for HELPER_RECEIVED. Its descriptors are then the caller's to release. */
enum helper_receipt helper_receive(int socket, struct helper_inbox inbox,
				   struct helper_message *out);
/* Whether @message has this kind, and exactly this many bytes and descriptors. */
bool helper_message_is(const struct helper_message *message, uint32_t kind, size_t size,
		       size_t fd_count);
/* Closes the descriptors that fd_take() has left in it. */
void helper_message_release(struct helper_message *message);
