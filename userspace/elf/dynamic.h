/* What the dynamic loader reads, which is there even in a file without section headers. */
#pragma once

#include "elf/structure.h"

/* The value of @tag in the dynamic segment, or 0. */
uint64_t elf_dynamic_value(const struct elf_file *elf, int64_t tag);
/* The range whose address and size those two tags give. Empty if there is none. */
struct elf_range elf_dynamic_range(const struct elf_file *elf, int64_t address_tag,
				   int64_t size_tag);

/*
 * Reads the first pointers of @range, and returns how many. Some linkers leave a pointer zero in
 * the file, and its value in a relocation alone.
 */
size_t elf_read_pointers(const struct elf_file *elf, struct elf_range range, uint64_t *out,
			 size_t most);
/* Likewise for one. 0 if it is outside the file. */
uint64_t elf_read_pointer(const struct elf_file *elf, uint64_t address);
/* The address of the first pointer that is relocated to @value, or 0. */
uint64_t elf_find_relocated_pointer(const struct elf_file *elf, uint64_t value);
