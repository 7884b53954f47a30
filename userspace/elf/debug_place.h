/* Where a file's separate debug file may be. This opens it, and reads nothing of it. */
#pragma once

#include <limits.h>

#include "elf/elf_file.h"

/* In the order of the search. */
enum debug_place {
	DEBUG_BY_BUILD_ID,
	/* The rest are for the name in .gnu_debuglink. */
	DEBUG_BESIDE,
	DEBUG_IN_HIDDEN_DIRECTORY,
	DEBUG_IN_SYSTEM_DIRECTORY,
	DEBUG_PLACES,
};

/* Either string may be empty. */
struct debug_query {
	uint32_t place; /* The first to try. */
	char build_id[ELF_BUILD_ID_TEXT];
	char link_name[NAME_MAX + 1];
};

/*
 * Opens the next candidate under the root directory @root_fd, in which the stripped file has @path,
 * and moves query->place to it. Returns -1 if there is none. It trusts nothing in @query, and opens
 * only regular files that everyone may read. Any call may hang in a file system.
 */
int debug_place_open(int root_fd, const char *path, struct debug_query *query);

/* Does as debug_place_open(), perhaps in another process. */
typedef int debug_opener(void *context, struct debug_query *query);

/* Returns a descriptor of @elf's debug file, or -1. It never takes one from another build. */
int elf_file_find_debug_file(struct elf_file *elf, debug_opener *opener, void *context);
