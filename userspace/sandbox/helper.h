/*
 * Helper processes, which touch other users' files and memory so that the agent never does. A
 * helper either keeps the agent's privilege, opens files and parses nothing, or it is confined,
 * parses what it is sent and can open nothing. Either may hang for good, so the agent never waits
 * for one. A confined helper may be taken over by what it parses, so the agent checks every field
 * of its answers.
 *
 * A helper is a fresh run of the agent's program, so it holds no lock and no BPF descriptor. To add
 * one, define a struct helper_job and list it in agent/main.c.
 */
#pragma once

#include "sandbox/confine.h"
#include "sandbox/message.h"

enum {
	/* In the helper, its end of the socket. It is the only descriptor that it starts with. */
	HELPER_SOCKET = 3,
	HELPER_EXTRA_FD = 4
};

struct helper_job {
	const char *name; /* The process is called stacklogd-NAME. */
	/* Unless this is set, the helper is confined before run() is called, or else it exits. */
	bool is_privileged;
	struct sandbox_limits limits;
	/* Returns the exit status. */
	int (*run)(void);
};

/* Set socket to -1 for one that is not running. */
struct helper {
	pid_t pid;
	int socket; /* It never blocks. It is readable when a message has come or the helper is
		       gone. */
};

struct error *helper_start(const struct helper_job *job, struct helper *out);
struct error *helper_start_with(const char *job, int extra_fd, struct helper *out);
/* The agent's loop reaps it, whenever it dies. */
void helper_kill(struct helper *helper);
/* Kills it and closes the socket. */
void helper_stop(struct helper *helper);

/* Keeps helpers that start from now on from having the user or the group that owns @path. */
void helper_avoid_owner(const char *path);
/* The user and group that confined helpers are to have. */
uid_t helper_user(void);

/* Call it first in main(). If this process is a helper, it does one of the @jobs and exits. */
void helper_dispatch(int argc, char **argv, const struct helper_job *const *jobs, size_t count);

struct helper_limits {
	size_t memory_bytes;
	size_t output_bytes;
	unsigned cpu_seconds;
};

/* For the file helper alone, which still opens debug files itself. */
struct error *helper_confine(struct helper_limits limits);
