/*
 * Names for script frames, as the agent sees them. Confined helpers do all the reading, of code
 * records and of processes' memory, so nothing here blocks or parses.
 */
#pragma once

#include "runtimes/naming/frame_cache.h"
#include "sampler/sampler.h"

struct script_names;

/*
 * @poll_fd is an epoll set, to be readable when script_names_collect() has work. @counters is
 * indexed by enum counter.
 */
struct script_names *script_names_create(struct sampler *sampler, int poll_fd, uint64_t *counters);
void script_names_destroy(struct script_names *names);
/* Call it before the first sample, and whenever ids of the last profile no longer hold. */
void script_names_start(struct script_names *names, struct profile *profile);

/* @file is the one that @record names, or NULL if that is no longer known. */
void script_names_learn_runtime(struct script_names *names, const struct runtime_record *record,
				const struct runtime_file *file);
/* Returns false if the @size bytes at @record are malformed. */
bool script_names_learn_code(struct script_names *names, const struct code_record *record,
			     size_t size);
/* Has the sampler leave the runtime with this @id alone in @process. */
void script_names_leave_alone(struct script_names *names, uint64_t process, uint32_t id);

/* Whether the script frame @frame is named as well as it will be. If not, asks for that. */
bool script_names_are_ready(struct script_names *names, uint64_t process, struct user_frame frame);
/* What it stands for: one unnamed frame, if that is not known. */
struct frame_ids script_names_find(struct script_names *names, uint64_t process,
				   struct user_frame frame);

/* Takes the helpers' answers. */
void script_names_collect(struct script_names *names);
/* Sends the questions that have come up. Returns the most milliseconds until the next drain. */
int script_names_ask(struct script_names *names);
