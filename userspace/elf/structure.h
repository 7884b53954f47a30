/*
 * What the parsers see of an ELF file. Contents are read with pread and never mapped: a mapped
 * file that is cut short raises SIGBUS, and its pages would count as our memory.
 */
#pragma once

#include <elf.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/cursor.h"
#include "elf/elf_file.h"

#define ELF_MAX_SEGMENTS 256

/* Bytes of the file, and where they are loaded. */
struct elf_range {
	uint64_t address;
	uint64_t offset;
	uint64_t size;
};

/* The ranges of segments and sections are cut to what the file really holds. */
struct elf_segment {
	struct elf_range range;
	uint32_t type;
	uint32_t flags;
	uint64_t alignment;
	uint64_t memory_size;
};

struct elf_section {
	struct elf_range range;
	uint64_t memory_size;
	uint32_t type;
	uint32_t link;
	uint32_t name;
	uint64_t flags;
};

struct elf_file {
	int fd;
	struct buffer image; /* Stands for the file if there is no descriptor. */
	uint64_t size;
	uint64_t entry;
	ARRAY(struct elf_segment) segments;
	ARRAY(struct elf_section) sections;
	struct buffer section_names;
	char build_id[ELF_BUILD_ID_TEXT];
	bool has_go_note;
};

/* Takes the bytes of @image. */
struct error *elf_file_open_image(struct buffer *image, struct elf_file **out);
/* The small symbol file that .gnu_debugdata holds, or NULL. */
struct elf_file *elf_file_open_embedded(const struct elf_file *elf);

/* Each gives the first that matches, or NULL. */
const struct elf_segment *elf_file_segment(const struct elf_file *elf, uint32_t type);
const struct elf_section *elf_file_section(const struct elf_file *elf, const char *name);

/* From @address to the end of its load segment, which must have all of @flags. Else empty. */
struct elf_range elf_file_range_at(const struct elf_file *elf, uint64_t address, uint32_t flags);
bool elf_file_read(const struct elf_file *elf, uint64_t offset, void *out, size_t size);
bool elf_file_read_at(const struct elf_file *elf, uint64_t address, void *out, size_t size);

/* The part of @range that begins @start bytes into it, of at most @size bytes. */
static inline struct elf_range elf_range_part(struct elf_range range, uint64_t start, uint64_t size)
{
	if (start > range.size)
		return (struct elf_range){ 0 };
	return (struct elf_range){ .address = range.address + start,
				   .offset = range.offset + start,
				   .size = size < range.size - start ? size : range.size - start };
}
