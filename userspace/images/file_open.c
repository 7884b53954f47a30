#include "images/file_open.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "base/io.h"
#include "base/memory.h"
#include "sampler/file_match.h"
#include "sampler/record_path.h"

enum {
	KERNEL_MINOR_BITS = 20
};

struct search {
	const struct path_record *record;
	int matcher;
	struct opened_file *out;
	/* What the failures so far have shown. */
	bool was_changed, was_forbidden, had_io_error;
};

static void note_error(struct search *search, int number)
{
	if (number == EACCES || number == EPERM)
		search->was_forbidden = true;
	else if (number != ENOENT && number != ESRCH && number != ENOTDIR && number != ELOOP)
		search->had_io_error = true;
}

/* These show a device, an inode number or a time that is not that of the file with the bytes. */
static bool is_stacked(int fd)
{
	struct statfs system;

	return fstatfs(fd, &system) == 0 &&
	       (system.f_type == OVERLAYFS_SUPER_MAGIC || system.f_type == FUSE_SUPER_MAGIC);
}

static bool looks_alike(const struct stat *status, const struct file_identity *identity)
{
	return status->st_ino == identity->inode &&
	       status->st_mtim.tv_sec == identity->mtime_seconds &&
	       status->st_mtim.tv_nsec == identity->mtime_nanoseconds;
}

static bool is_on_device(const struct stat *status, const struct file_identity *identity)
{
	return (major(status->st_dev) << KERNEL_MINOR_BITS | minor(status->st_dev)) ==
	       identity->device;
}

/*
 * Takes @handle, which was opened with O_PATH since to open a device or a FIFO has effects. Where
 * stat() cannot prove that it is the file, the sampler is asked. @is_mapped says that the process
 * maps it just where it mapped the file.
 */
static void try_handle(struct search *search, int handle, bool is_mapped)
{
	const struct file_identity *identity = &search->record->identity;
	struct stat *status = &search->out->status;
	AUTO(fd_release) int taken = handle;

	if (taken < 0 || fstat(taken, status)) {
		note_error(search, errno);
		return;
	}
	if (!S_ISREG(status->st_mode))
		return;

	bool is_alike = looks_alike(status, identity);

	if ((uint64_t)status->st_size == identity->size && (is_alike || is_stacked(taken))) {
		AUTO(fd_release) int fd = io_reopen(taken);

		if (fd < 0) {
			note_error(search, errno);
			return;
		}
		if ((is_alike && is_on_device(status, identity)) ||
		    file_match(search->matcher, fd, search->record->id)) {
			search->out->fd = fd_take(&fd);
			return;
		}
		/* It is a twin on another device or subvolume. */
		if (is_alike && !is_mapped)
			return;
	}
	search->was_changed |=
		status->st_ino == identity->inode || (is_mapped && is_stacked(taken));
}

static int open_in_process(uint32_t pid, const char *name)
{
	AUTO(memory_release) char *path = string_format("/proc/%u/%s", pid, name);

	return open(path, O_PATH | O_CLOEXEC);
}

static void try_process(struct search *search)
{
	const struct path_record *record = search->record;
	AUTO(memory_release)
	char *name = record->end ? string_format("map_files/%llx-%llx", record->start, record->end)
				 : string_copy("exe");

	try_handle(search, open_in_process(record->tid, name), record->end != 0);
	if (!search->was_forbidden)
		return;

	/* A process that exits during the look-up gives EACCES too. */
	AUTO(fd_release) int directory = open_in_process(record->tid, "");

	search->was_forbidden = directory >= 0;
}

enum image_problem file_open(const struct path_record *record, int matcher, struct opened_file *out)
{
	AUTO(memory_release) char *inner = path_record_inner(record);
	AUTO(memory_release) char *full = path_record_full(record);
	struct search search = { .record = record, .matcher = matcher, .out = out };
	/* A process that has exited most likely had its parent's root, or ours. */
	const struct {
		uint32_t pid; /* 0 for our own root. */
		const char *path;
	} places[] = {
		{ .pid = record->tid, .path = inner },
		{ .pid = record->parent_pid, .path = inner },
		{ .path = full },
		{ .path = inner },
	};

	*out = (struct opened_file){ .fd = -1, .root = -1 };
	try_process(&search);
	for (size_t i = 0; i < COUNT_OF(places); i++) {
		AUTO(fd_release)
		int root = places[i].pid ? open_in_process(places[i].pid, "root")
					 : open("/", O_PATH | O_CLOEXEC);

		if (root >= 0 && out->fd < 0)
			try_handle(&search,
				   io_open_resolved(root, places[i].path, O_PATH,
						    RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS),
				   false);
		if (root >= 0 && out->fd >= 0) {
			out->root = fd_take(&root);
			return PROBLEM_NONE;
		}
	}
	if (search.was_changed)
		return PROBLEM_CHANGED;
	if (search.was_forbidden)
		return PROBLEM_FORBIDDEN;
	return search.had_io_error ? PROBLEM_IO_ERROR : PROBLEM_GONE;
}

bool file_is_unchanged(const struct opened_file *file)
{
	struct stat now;

	return fstat(file->fd, &now) == 0 && now.st_size == file->status.st_size &&
	       now.st_mtim.tv_sec == file->status.st_mtim.tv_sec &&
	       now.st_mtim.tv_nsec == file->status.st_mtim.tv_nsec;
}
