/* The labels of cgroups and processes, kept from first sight, for the most recently used. */
#pragma once

#include "base/cursor.h"
#include "profile/profile.h"
#include "sampler/sampler.h"

struct labels;

/* @settings must outlive the labels. */
struct labels *labels_create(const struct capture_settings *settings, struct sampler *sampler);
void labels_destroy(struct labels *labels);

void labels_learn_cgroup(struct labels *labels, const struct path_record *record);
/* Takes the variables that were asked for, and the command line. Both are strings with NULs. */
void labels_learn_process(struct labels *labels, uint64_t process, struct cursor environment,
			  struct cursor arguments);
/* Counts as a use. Returns a number that changes when more becomes known about @thread. */
uint64_t labels_touch(struct labels *labels, const struct thread_record *thread);
/* Adds all of @thread's labels to @profile, and returns their list. */
uint32_t labels_add(struct labels *labels, const struct thread_record *thread,
		    struct profile *profile);
