#include "base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

struct error *io_read_all(int fd, size_t limit, struct buffer *out)
{
	uint8_t chunk[32768];

	for (size_t total = 0;;) {
		ssize_t size = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof(chunk)));

		if (size <= 0)
			return size ? error_os(errno, "reading") : NULL;
		total += size;
		if (total > limit)
			return error_os(EFBIG, "over the limit of %zu bytes", limit);
		buffer_append(out, chunk, size);
	}
}

struct error *io_read_file(const char *path, size_t limit, struct buffer *out)
{
	AUTO(fd_release) int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return error_os(errno, "opening %s", path);

	struct error *err = io_read_all(fd, limit, out);
	if (err)
		return error_wrap(err, "%s", path);
	buffer_u8(out, 0);
	out->size--;
	return NULL;
}

struct error *io_write_all(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written =
			TEMP_FAILURE_RETRY(write(fd, (const uint8_t *)bytes + done, size - done));

		if (written < 0)
			return error_os(errno, "writing");
		done += written;
	}
	return NULL;
}

int io_open_resolved(int directory, const char *path, uint64_t flags, uint64_t resolve)
{
	struct open_how how = { .flags = flags | O_CLOEXEC, .resolve = resolve };

	return (int)syscall(SYS_openat2, directory, path, &how, sizeof(how));
}

int io_reopen(int handle)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", handle);
	return open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}
