/* DWARF sections, which a linker or objcopy may have compressed. */
#pragma once

#include "elf/elf_reader.h"

#define ELF_MAX_UNPACKED_BYTES (64 << 20)

enum elf_compression {
	ELF_NOT_COMPRESSED,
	ELF_ZLIB = 1, /* These two are numbered as in a section's compression header. */
	ELF_ZSTD = 2,
	ELF_UNKNOWN_COMPRESSION,
};

struct elf_debug_section {
	struct elf_range range; /* Without the compression header. Empty if there is no section. */
	enum elf_compression compression;
	uint64_t unpacked_size;
};

/* Finds .debug_NAME, or .zdebug_NAME as older tools call it once it is compressed. */
struct elf_debug_section elf_debug_section_find(const struct elf_file *elf, const char *name);
/* Reads its plain bytes. There are none if it is damaged or unpacks to more than the limit. */
struct elf_reader elf_debug_section_read(const struct elf_file *elf, const char *name);
