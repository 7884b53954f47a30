#include "sampler/record_path.h"

#include <string.h>

#include "base/memory.h"

bool path_record_is_whole(const struct path_record *record, size_t size)
{
	size_t fixed = offsetof(struct path_record, path.parts);

	return size >= fixed && size <= sizeof(*record) && record->path.size == size - fixed &&
	       record->path.inner_size <= record->path.size;
}

/* A slash takes the place of each component's NUL, so the path is as long as its parts. */
static char *join(const char *parts, size_t size)
{
	char *path = memory_allocate(size + 2, 1);

	path[0] = '/';
	for (size_t at = 0; at < size;) {
		size_t length = strnlen(parts + at, size - at - 1);
		char *slash = path + size - at - length - 1;

		*slash = '/';
		memcpy(slash + 1, parts + at, length);
		at += length + 1;
	}
	return path;
}

char *path_record_full(const struct path_record *record)
{
	return join(record->path.parts, record->path.size);
}

char *path_record_inner(const struct path_record *record)
{
	const struct record_path *path = &record->path;

	return join(path->parts, path->inner_size ? path->inner_size : path->size);
}
