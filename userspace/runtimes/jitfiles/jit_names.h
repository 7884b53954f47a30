/*
 * Names for processes' JIT code, as the agent sees them. Helpers read the runtimes' files, so
 * nothing here blocks. Times are those of CLOCK_MONOTONIC unless they say otherwise.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "profile/sample.h"

struct jit_process {
	uint64_t key;           /* As in struct profile_image. */
	uint64_t start_boot_ns; /* By CLOCK_BOOTTIME. */
	uint32_t pid;           /* In the agent's pid namespace. */
	uint32_t tid;           /* A thread that was running: the main one may have exited. */
	uint32_t inner_pid;     /* In its own pid namespace. */
	uint32_t uid;
	bool shares_mounts; /* With the agent, so that its files can be found after it has exited.
			     */
};

struct jit_symbol {
	uint64_t start;
	const char *name;   /* Both hold until the next call. */
	const char *source; /* NULL if unknown. */
	uint32_t line;
};

struct jit_sink {
	void *context;
	/* Its times are wall times, as in the store. */
	void (*late_name)(void *context, const struct late_name *name);
	uint64_t *counters; /* Indexed by enum counter. */
};

struct jit_names;

/* @memory_limit bounds what is held for all processes together. */
struct error *jit_names_create(size_t memory_limit, struct jit_sink sink, struct jit_names **out);
void jit_names_destroy(struct jit_names *names);
DEFINE_RELEASE(jit_names, jit_names_destroy)

/* Called as soon as a process is seen in JIT code, and again with each such sample. */
void jit_names_watch(struct jit_names *names, const struct jit_process *process);
/*
 * Whether a sample taken at @time_ns can be named as well as it will be for now, because the
 * process's files were read since. If not, asks for that; the agent holds the sample for up to
 * two seconds, and keeps asking.
 */
bool jit_names_are_current(struct jit_names *names, uint64_t process, int64_t time_ns);
/* Whether a process that is being watched was found to write a file. */
bool jit_names_have_file(struct jit_names *names, uint64_t process);
/* On a miss, remembers the address and the time, and hands a late name to the sink if one comes. */
bool jit_names_find(struct jit_names *names, uint64_t process, uint64_t address, int64_t time_ns,
		    struct jit_symbol *out);

/* Readable when jit_names_service() has work. The agent also calls that a few times a second. */
int jit_names_fd(const struct jit_names *names);
void jit_names_service(struct jit_names *names);
/* As the agent stops: reads every file once more, waiting at most @timeout_ms in all. */
void jit_names_finish(struct jit_names *names, int timeout_ms);
