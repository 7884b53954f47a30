/* Reads a range of a file piece by piece, so that memory does not grow with the file. */
#pragma once

#include "elf/contents.h"

#define ELF_STREAM_STRIDE 65536
#define ELF_MAX_STRING 4096

struct elf_window {
	const struct elf_file *elf;
	struct elf_range range;
	size_t stride;  /* How much to read at once. */
	uint64_t start; /* Of the bytes held, within the range. */
	struct buffer held;
};

/* For reading mostly in order. */
struct elf_window elf_window_stream(const struct elf_file *elf, struct elf_range range);
/* For reading in any order. */
struct elf_window elf_window_scattered(const struct elf_file *elf, struct elf_range range);
void elf_window_release(struct elf_window *window);

/*
 * Positions count from the start of the range. What is returned holds until the window's next use.
 * A view has @size bytes, or fewer if the range ends first.
 */
struct cursor elf_window_view(struct elf_window *window, uint64_t position, size_t size);
bool elf_window_read(struct elf_window *window, uint64_t position, void *out, size_t size);
/* Cut to ELF_MAX_STRING bytes with its NUL. Empty if it is outside the range. */
void elf_window_string(struct elf_window *window, uint64_t position, char out[ELF_MAX_STRING]);
/* Moves *@position to the next place, itself included, that holds @pattern. */
bool elf_window_find(struct elf_window *window, const void *pattern, size_t size,
		     uint64_t *position);
