/* Whole reads and writes. Errors carry errno; io_read_file alone knows a name to give them. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Appends the rest of @fd to @out. More than @limit bytes is an EFBIG error. */
struct error *io_read_all(int fd, size_t limit, struct buffer *out);
/* Likewise for @path, and leaves a NUL after the last byte, not counted in the size. */
struct error *io_read_file(const char *path, size_t limit, struct buffer *out);
struct error *io_write_all(int fd, const void *bytes, size_t size);

/* openat2(), which the C library lacks, with O_CLOEXEC. Returns -1 and sets errno if it fails. */
int io_open_resolved(int directory, const char *path, uint64_t flags, uint64_t resolve);
/* Opens for reading what @handle, from O_PATH, refers to. It does not wait for a lease's owner. */
int io_reopen(int handle);
