/*
 * Helper processes, which touch other users' files so that the agent never does. One may hang in
 * a file system for good, or be taken over by what it parses: the agent never waits for one, and
 * trusts nothing that it sends. A helper is a fresh run of the agent's program, so it holds no
 * lock and no BPF descriptor.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "base/error.h"

/* The agent's program runs a helper's job if this is its first argument, and the job its second. */
#define HELPER_FLAG "--helper"
/* In the helper: its end of the socket, and the descriptor that it was handed. */
enum {
	HELPER_SOCKET = 3,
	HELPER_EXTRA_FD = 4
};

struct helper {
	pid_t pid;
	int socket; /* SOCK_SEQPACKET and non-blocking. It reads as closed once the helper is gone.
		     */
};

/* @extra_fd may be -1. */
struct error *helper_start(const char *job, int extra_fd, struct helper *out);
/* The agent's loop reaps it, whenever it dies. */
void helper_kill(struct helper *helper);
/* Kills it and closes the socket. */
void helper_stop(struct helper *helper);

struct helper_limits {
	size_t memory_bytes;
	size_t output_bytes;  /* Of a file that it writes, which may be memory too. 0 for no limit.
			       */
	unsigned cpu_seconds; /* 0 for no limit. */
};

/*
 * In the helper, between opening files and parsing them: gives up every capability, and root if it
 * can. From here on it can open files only to read, and cannot start, signal or trace a process or
 * reach the network.
 */
struct error *helper_confine(struct helper_limits limits);
