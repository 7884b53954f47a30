#include "images/file_open.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/io.h"
#include "base/memory.h"
#include "base/scope.h"
#include "sampler/record_path.h"

/* Overlayfs and FUSE show inode numbers of their own making. */
static bool renumbers_inodes(int fd)
{
	struct statfs system;

	return fstatfs(fd, &system) == 0 &&
	       (system.f_type == OVERLAYFS_SUPER_MAGIC || system.f_type == FUSE_SUPER_MAGIC);
}

bool file_has_identity(int fd, const struct file_identity *identity)
{
	struct stat status;

	return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
	       (uint64_t)status.st_size == identity->size &&
	       status.st_mtim.tv_sec == identity->mtime_seconds &&
	       status.st_mtim.tv_nsec == identity->mtime_nanoseconds &&
	       (status.st_ino == identity->inode || renumbers_inodes(fd));
}

/* Takes @handle, which was opened with O_PATH since to open a device or a FIFO has effects. */
static int open_if_same(int handle, const struct file_identity *identity)
{
	AUTO(fd_release) int taken = handle;

	if (taken < 0 || !file_has_identity(taken, identity))
		return -1;

	AUTO(memory_release) char *path = string_format("/proc/self/fd/%d", taken);

	return open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

static int open_through_process(const struct path_record *record)
{
	AUTO(memory_release)
	char *path = record->end ? string_format("/proc/%u/map_files/%llx-%llx", record->tid,
						 record->start, record->end)
				 : string_format("/proc/%u/exe", record->tid);

	return open_if_same(open(path, O_PATH | O_CLOEXEC), &record->identity);
}

static int open_under(int root, const char *path, const struct file_identity *identity)
{
	return open_if_same(
		io_open_resolved(root, path, O_PATH, RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS),
		identity);
}

static int open_root(uint32_t pid)
{
	AUTO(memory_release) char *path = string_format("/proc/%u/root", pid);

	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

bool file_open(const struct path_record *record, struct opened_file *out)
{
	AUTO(memory_release) char *inner = path_record_inner(record);
	AUTO(memory_release) char *full = path_record_full(record);
	int fd = open_through_process(record);
	/* A process that has exited most likely had its parent's root, or ours. */
	const struct {
		int root;
		const char *path;
	} places[] = {
		{ open_root(record->tid), inner },
		{ open_root(record->parent_pid), inner },
		{ open("/", O_PATH | O_CLOEXEC), full },
		{ open("/", O_PATH | O_CLOEXEC), inner },
	};

	*out = (struct opened_file){ -1, -1 };
	for (size_t i = 0; i < COUNT_OF(places); i++) {
		AUTO(fd_release) int root = places[i].root;

		if (root < 0 || out->fd >= 0)
			continue;
		out->fd = fd >= 0 ? fd : open_under(root, places[i].path, &record->identity);
		if (out->fd >= 0)
			out->root = fd_take(&root);
	}
	return out->fd >= 0;
}
