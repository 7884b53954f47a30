/* Opens the very file that the sampler saw. Any call may hang, so only a helper makes them. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#include "core/records.h"
#include "profile/profile.h"

struct opened_file {
	int fd;
	int root;           /* The root directory of the process that mapped it, else our own. */
	struct stat status; /* From before it was known to be the right file. */
};

/*
 * Returns PROBLEM_NONE, or why it failed. @matcher is sampler_file_matcher(). If that is -1, files
 * on overlayfs and btrfs are never found.
 */
enum image_problem file_open(const struct path_record *record, int matcher,
			     struct opened_file *out);
/* Whether nothing has been written to it since it was opened. This works in the sandbox. */
bool file_is_unchanged(const struct opened_file *file);
