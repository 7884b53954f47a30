/* Reads a range of a file piece by piece, so that memory does not grow with the file. */
#pragma once

#include "elf/structure.h"

#define ELF_STREAM_STRIDE 65536
#define ELF_MAX_STRING 4096

struct elf_reader {
	const struct elf_file *elf;
	struct elf_range range;
	size_t stride;  /* How much to read at once. */
	uint64_t start; /* Of the bytes held, within the range. */
	struct buffer held;
};

/* For reading mostly in order. */
struct elf_reader elf_reader_stream(const struct elf_file *elf, struct elf_range range);
/* For reading in any order. */
struct elf_reader elf_reader_scattered(const struct elf_file *elf, struct elf_range range);
/* Takes @bytes, and reads them in place of a file. */
struct elf_reader elf_reader_holding(struct buffer bytes);
void elf_reader_release(struct elf_reader *reader);

/*
 * Positions count from the start of the range. What is returned holds until the reader's next use.
 * A view has @size bytes, or fewer if the range ends first.
 */
struct cursor elf_reader_view(struct elf_reader *reader, uint64_t position, size_t size);
bool elf_reader_read(struct elf_reader *reader, uint64_t position, void *out, size_t size);
/* Cut to ELF_MAX_STRING bytes with its NUL. Empty if it is outside the range. */
void elf_reader_string(struct elf_reader *reader, uint64_t position, char out[ELF_MAX_STRING]);
/* Moves *@position to the next place, itself included, that holds @pattern. */
bool elf_reader_find(struct elf_reader *reader, const void *pattern, size_t size,
		     uint64_t *position);
