#include "elf/window.h"

#include <sys/param.h>

/* Up to this size, holding a range costs less than a system call for each read. */
#define MAX_HELD_WHOLE (2 << 20)
#define SCATTERED_STRIDE 512

struct elf_window elf_window_stream(const struct elf_file *elf, struct elf_range range)
{
	return (struct elf_window){ elf, range, ELF_STREAM_STRIDE };
}

struct elf_window elf_window_scattered(const struct elf_file *elf, struct elf_range range)
{
	return (struct elf_window){ elf, range,
				    range.size <= MAX_HELD_WHOLE ? range.size : SCATTERED_STRIDE };
}

void elf_window_release(struct elf_window *window)
{
	buffer_release(&window->held);
}

static bool fill(struct elf_window *window, uint64_t position, size_t size)
{
	window->start = window->stride >= window->range.size ? 0 : position;
	window->held.size = 0;

	struct elf_range part =
		elf_range_part(window->range, window->start, MAX(size, window->stride));

	if (elf_file_read(window->elf, part.offset, buffer_extend(&window->held, part.size),
			  part.size))
		return true;
	/* The file has shrunk or its disk has failed: do not try again for every entry. */
	window->held.size = window->range.size = 0;
	return false;
}

struct cursor elf_window_view(struct elf_window *window, uint64_t position, size_t size)
{
	size = elf_range_part(window->range, position, size).size;

	bool held =
		position >= window->start && position + size <= window->start + window->held.size;

	if (!size || (!held && !fill(window, position, size)))
		return cursor_over(NULL, 0);
	return cursor_over(window->held.bytes + (position - window->start), size);
}

bool elf_window_read(struct elf_window *window, uint64_t position, void *out, size_t size)
{
	struct cursor in = elf_window_view(window, position, size);

	return cursor_read(&in, out, size);
}

void elf_window_string(struct elf_window *window, uint64_t position, char out[ELF_MAX_STRING])
{
	struct cursor in = elf_window_view(window, position, SCATTERED_STRIDE / 2);

	if (in.left && !memchr(in.at, 0, in.left))
		in = elf_window_view(window, position, ELF_MAX_STRING - 1);

	size_t length = in.left ? strnlen((const char *)in.at, in.left) : 0;

	cursor_read(&in, out, length);
	out[length] = 0;
}

bool elf_window_find(struct elf_window *window, const void *pattern, size_t size,
		     uint64_t *position)
{
	for (;;) {
		struct cursor in = elf_window_view(window, *position, size);

		if (!in.at || in.left < size)
			return false;
		in.left = window->held.bytes + window->held.size - in.at;

		const uint8_t *found = memmem(in.at, in.left, pattern, size);

		*position += found ? (size_t)(found - in.at) : in.left - size + 1;
		if (found)
			return true;
	}
}
