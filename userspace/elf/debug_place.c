#include "elf/debug_place.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/memory.h"

char *elf_build_id_path(const char *directory, const char *build_id)
{
	return string_format("%s/.build-id/%.2s/%s.debug", directory, build_id, build_id + 2);
}

/* NULL if @query has nothing to look for in its place. */
static char *candidate_path(const char *path, const struct debug_query *query)
{
	const char *id = query->build_id, *name = query->link_name;
	const char *slash = strrchr(path, '/');

	if (query->place == DEBUG_BY_BUILD_ID)
		return strlen(id) >= 2 && !id[strspn(id, "0123456789abcdef")]
			       ? elf_build_id_path(ELF_SYSTEM_DEBUG_DIRECTORY, id)
			       : NULL;
	if (!name[0] || strchr(name, '/'))
		return NULL;
	return string_format(
		"%s%.*s%s%s",
		query->place == DEBUG_IN_SYSTEM_DIRECTORY ? ELF_SYSTEM_DEBUG_DIRECTORY "/" : "",
		slash ? (int)(slash - path) + 1 : 0, path,
		query->place == DEBUG_IN_HIDDEN_DIRECTORY ? ".debug/" : "", name);
}

/* Opening a device can do something, so this looks before it opens. */
static int open_if_public(int root_fd, const char *path)
{
	AUTO(fd_release)
	int handle =
		io_open_resolved(root_fd, path, O_PATH, RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS);
	struct stat status;

	if (handle < 0 || fstat(handle, &status) || !S_ISREG(status.st_mode) ||
	    !(status.st_mode & S_IROTH))
		return -1;
	return io_reopen(handle);
}

int debug_place_open(int root_fd, const char *path, struct debug_query *query)
{
	query->build_id[sizeof(query->build_id) - 1] = 0;
	query->link_name[sizeof(query->link_name) - 1] = 0;
	for (; query->place < DEBUG_PLACES; query->place++) {
		AUTO(memory_release) char *candidate = candidate_path(path, query);
		int fd = candidate ? open_if_public(root_fd, candidate) : -1;

		if (fd >= 0)
			return fd;
	}
	return -1;
}
