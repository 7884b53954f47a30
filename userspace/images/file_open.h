/* Opens the very file that the sampler saw. Any call may hang, so only a helper makes them. */
#pragma once

#include <stdbool.h>

#include "core/records.h"

struct opened_file {
	int fd;
	int root; /* The root directory of the process that mapped it, else our own. */
};

/* Fails if it is gone, forbidden, or no longer has the content that was mapped. */
bool file_open(const struct path_record *record, struct opened_file *out);
/* Whether @fd still is the file that has @identity. */
bool file_has_identity(int fd, const struct file_identity *identity);
