#include "elf/elf_reader.h"

#include <sys/param.h>

/* Up to this size, holding a range costs less than a system call for each read. */
#define MAX_HELD_WHOLE (2 << 20)
#define SCATTERED_STRIDE 512

struct elf_reader elf_reader_stream(const struct elf_file *elf, struct elf_range range)
{
	return (struct elf_reader){ .elf = elf, .range = range, .stride = ELF_STREAM_STRIDE };
}

struct elf_reader elf_reader_scattered(const struct elf_file *elf, struct elf_range range)
{
	return (struct elf_reader){ .elf = elf,
				    .range = range,
				    .stride = range.size <= MAX_HELD_WHOLE ? range.size
									   : SCATTERED_STRIDE };
}

struct elf_reader elf_reader_holding(struct buffer bytes)
{
	return (struct elf_reader){ .range.size = bytes.size, .held = bytes };
}

void elf_reader_release(struct elf_reader *reader)
{
	buffer_release(&reader->held);
}

static bool fill(struct elf_reader *reader, uint64_t position, size_t size)
{
	reader->start = reader->stride >= reader->range.size ? 0 : position;
	reader->held.size = 0;

	struct elf_range part =
		elf_range_part(reader->range, reader->start, MAX(size, reader->stride));

	if (elf_file_read(reader->elf, part.offset, buffer_extend(&reader->held, part.size),
			  part.size))
		return true;
	/* The file has shrunk or its disk has failed: do not try again for every entry. */
	reader->held.size = reader->range.size = 0;
	return false;
}

struct cursor elf_reader_view(struct elf_reader *reader, uint64_t position, size_t size)
{
	size = elf_range_part(reader->range, position, size).size;

	bool held =
		position >= reader->start && position + size <= reader->start + reader->held.size;

	if (!size || (!held && !fill(reader, position, size)))
		return cursor_over(NULL, 0);
	return cursor_over(reader->held.bytes + (position - reader->start), size);
}

bool elf_reader_read(struct elf_reader *reader, uint64_t position, void *out, size_t size)
{
	struct cursor in = elf_reader_view(reader, position, size);

	return cursor_read(&in, out, size);
}

void elf_reader_string(struct elf_reader *reader, uint64_t position, char out[ELF_MAX_STRING])
{
	struct cursor in = elf_reader_view(reader, position, SCATTERED_STRIDE / 2);

	if (in.left && !memchr(in.at, 0, in.left))
		in = elf_reader_view(reader, position, ELF_MAX_STRING - 1);

	size_t length = in.left ? strnlen((const char *)in.at, in.left) : 0;

	cursor_read(&in, out, length);
	out[length] = 0;
}

bool elf_reader_find(struct elf_reader *reader, const void *pattern, size_t size,
		     uint64_t *position)
{
	for (;;) {
		struct cursor in = elf_reader_view(reader, *position, size);

		if (!in.at || in.left < size)
			return false;
		in.left = reader->held.bytes + reader->held.size - in.at;

		const uint8_t *found = memmem(in.at, in.left, pattern, size);

		*position += found ? (size_t)(found - in.at) : in.left - size + 1;
		if (found)
			return true;
	}
}
