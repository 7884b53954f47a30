/* The sandbox in which a helper parses. docs/security.md says what it guarantees. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "base/error.h"

/* Zero is no limit. */
struct sandbox_limits {
	size_t memory_bytes;
	unsigned cpu_seconds;
};

/*
 * Becomes the user and group @id if sandbox_can_change_user(), and gives up every capability for
 * good. If this fails, the caller must exit.
 */
struct error *sandbox_drop_privilege(uid_t id);
/*
 * Does that, and filters out each system call that takes a path or reaches another process. What is
 * left is to compute, and to use the descriptors that it holds or is sent.
 */
struct error *sandbox_confine(uid_t id, struct sandbox_limits limits);
/* Limits the size of any file that this process writes, for good. It works in the sandbox. */
void sandbox_limit_output(size_t bytes);
/* Whether we have the capabilities to give a helper another user, and then still to kill it. */
bool sandbox_can_change_user(void);
/* Confines a child that does nothing else, and returns the error that it met. */
struct error *sandbox_try(uid_t id);
