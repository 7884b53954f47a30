/*
 * A file helper learns what its debug file is called only by parsing, when it can no longer open
 * anything. So one long-lived helper opens debug files for all of them. It has no privilege, parses
 * nothing, and serves each file on a thread that may hang for good.
 *
 * The agent makes a socket for each file, the link, and sends one end to the finder and the other
 * to the file's helper. Only the names in a struct debug_query come from a helper that has parsed.
 */
#pragma once

#include "elf/debug_place.h"
#include "sandbox/helper.h"

extern const struct helper_job debug_finder_job;

/*
 * In the agent: returns a new link for the file that has @path in its process's root, or -1.
 * Starts @finder if it is not running. If that fails the link reads as closed.
 */
int debug_finder_connect(struct helper *finder, const char *path);
/* In the file helper, before it is confined: says under which directory to look. */
void debug_finder_set_root(int link, int root_fd);
/* In the file helper: a debug_opener, whose context points to the link. */
int debug_finder_open(void *link, struct debug_query *query);
