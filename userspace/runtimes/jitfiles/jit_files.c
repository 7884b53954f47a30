#include "runtimes/jitfiles/jit_files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/openat2.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/memory.h"

/* File times come from a clock that lags by up to a tick. */
#define FILE_TIME_SLACK_NS (20 * NS_PER_MS)

struct jit_files *jit_files_create(void)
{
	struct jit_files *files = memory_allocate(1, sizeof(*files));

	files->tmp = -1;
	for (size_t i = 0; i < CODE_FORMATS; i++)
		files->files[i].fd = -1;
	return files;
}

void jit_files_destroy(struct jit_files *files)
{
	if (!files)
		return;
	fd_release(&files->tmp);
	for (size_t i = 0; i < CODE_FORMATS; i++)
		fd_release(&files->files[i].fd);
	free(files);
}

/* A handle on the name alone: opening a FIFO or a device would wait, or do something. */
static int open_path(int directory, const char *path, int flags, uint64_t resolve)
{
	return io_open_resolved(directory, path, O_PATH | flags, resolve);
}

static bool is_same_file(int left, int right)
{
	struct stat left_status, right_status;

	return !fstat(left, &left_status) && !fstat(right, &right_status) &&
	       left_status.st_dev == right_status.st_dev &&
	       left_status.st_ino == right_status.st_ino;
}

/* Field @number of /proc/PID/stat, given the ')' that ends field 2. */
static uint64_t stat_field(const char *at, int number)
{
	for (int field = 2; at && field < number; field++)
		at = strchr(at + 1, ' ');
	return at ? strtoull(at, NULL, 10) : 0;
}

int jit_process_open(const struct jit_process *process)
{
	enum {
		FIELD_THREADS = 20,
		FIELD_START = 22
	};
	AUTO(memory_release) char *path = string_format("/proc/%" PRIu32, process->pid);
	AUTO(fd_release) int directory = open_path(AT_FDCWD, path, O_DIRECTORY, 0);
	AUTO(fd_release) int fd = openat(directory, "stat", O_RDONLY | O_CLOEXEC);
	uint64_t start = process->start_boot_ns / (NS_PER_SECOND / sysconf(_SC_CLK_TCK));
	char text[1024] = "";
	const char *fields = read(fd, text, sizeof(text) - 1) > 0 ? strrchr(text, ')') : NULL;

	if (!fields || stat_field(fields, FIELD_START) != start)
		return -1;
	if (fields[2] != 'Z')
		return fd_take(&directory);
	if (stat_field(fields, FIELD_THREADS) <= 1)
		return -1;

	/* A main thread that has exited has no root and no mappings, so ask another. */
	AUTO(memory_release) char *task = string_format("task/%" PRIu32, process->tid);
	AUTO(memory_release) char *thread = string_format("/proc/%" PRIu32, process->tid);
	AUTO(fd_release) int other = open_path(AT_FDCWD, thread, O_DIRECTORY, 0);

	return other >= 0 && !faccessat(directory, task, F_OK, 0) ? fd_take(&other)
								  : fd_take(&directory);
}

bool jit_file_is_stale(const struct stat *status, const struct jit_process *process)
{
	int64_t start_ns = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME) +
			   (int64_t)process->start_boot_ns - FILE_TIME_SLACK_NS;
	int64_t seconds = start_ns / NS_PER_SECOND;

	return status->st_mtim.tv_sec < seconds ||
	       (status->st_mtim.tv_sec == seconds &&
		status->st_mtim.tv_nsec < start_ns % NS_PER_SECOND);
}

/*
 * Root's files count, because a service may open its map and then drop its privilege. A second
 * link could make any of root's files pass for one.
 */
static bool is_trusted(int path, const struct jit_process *process)
{
	struct stat status;

	return !fstat(path, &status) && S_ISREG(status.st_mode) &&
	       (status.st_uid == process->uid || (status.st_uid == 0 && status.st_nlink <= 1));
}

static void refuse(struct jit_files *files, struct jit_file *file)
{
	files->refused += !file->was_refused;
	file->was_refused = true;
}

static bool adopt(struct jit_files *files, struct jit_file *file, const struct jit_process *process,
		  int path)
{
	if (file->fd >= 0 && is_same_file(file->fd, path))
		return true;

	int fd = is_trusted(path, process) ? io_reopen(path) : -1;

	if (fd < 0) {
		refuse(files, file);
		return false;
	}
	fd_release(&file->fd);
	*file = (struct jit_file){ .fd = fd };
	return true;
}

static bool is_mapping_of(const char *line, const char *name)
{
	const char *base = strrchr(line, '/');
	size_t length = strlen(name);

	return base && strncmp(base + 1, name, length) == 0 &&
	       (strcmp(base + 1 + length, "\n") == 0 ||
		strcmp(base + 1 + length, " (deleted)\n") == 0);
}

/* Through the mapping itself, which holds wherever the file is, and if it has no name any more. */
static int open_mapped(int directory, const char *name)
{
	AUTO(fd_release) int fd = openat(directory, "maps", O_RDONLY | O_CLOEXEC);
	AUTO(file_release) FILE *maps = fd >= 0 ? fdopen(fd, "r") : NULL;
	char line[PATH_MAX + 128];

	if (!maps)
		return -1;
	fd_take(&fd);
	while (fgets(line, sizeof(line), maps)) {
		if (!is_mapping_of(line, name))
			continue;

		/* map_files has no leading zeros, which maps has. */
		char *dash;
		uint64_t start = strtoull(line, &dash, 16), end = strtoull(dash + 1, NULL, 16);

		snprintf(line, sizeof(line), "map_files/%" PRIx64 "-%" PRIx64, start, end);
		return open_path(directory, line, 0, 0);
	}
	return -1;
}

/* A process that can no longer be asked keeps the directory that it had. */
static void locate_tmp(struct jit_files *files, const struct jit_process *process, int directory,
		       int own_tmp)
{
	AUTO(fd_release) int root = open_path(directory, "root", O_DIRECTORY, 0);
	AUTO(fd_release)
	int tmp = open_path(root, "tmp", O_DIRECTORY, RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS);

	if (tmp >= 0) {
		fd_release(&files->tmp);
		files->tmp = is_same_file(tmp, own_tmp) ? JIT_OWN_TMP : fd_take(&tmp);
	} else if (root < 0 && files->tmp == -1 && process->shares_mounts) {
		files->tmp = JIT_OWN_TMP;
	}
}

void jit_files_search(struct jit_files *files, const struct jit_process *process, int directory)
{
	AUTO(fd_release) int own_tmp = open_path(AT_FDCWD, "/tmp", O_DIRECTORY, 0);

	locate_tmp(files, process, directory, own_tmp);
	for (size_t i = 0; i < CODE_FORMATS; i++) {
		const struct code_format *format = code_formats[i];
		struct jit_file *file = &files->files[i];
		char name[64];

		if (file->is_mapped)
			continue;
		snprintf(name, sizeof(name), "%s%" PRIu32 "%s", format->prefix, process->inner_pid,
			 format->suffix);

		AUTO(fd_release) int path = format->is_mapped ? open_mapped(directory, name) : -1;

		if (path >= 0) {
			file->is_mapped = adopt(files, file, process, path);
			continue;
		}
		path = open_path(files->tmp == JIT_OWN_TMP ? own_tmp : files->tmp, name, O_NOFOLLOW,
				 RESOLVE_NO_XDEV);
		if (path >= 0)
			adopt(files, file, process, path);
		else if (errno == EXDEV)
			refuse(files, file);
	}
}
