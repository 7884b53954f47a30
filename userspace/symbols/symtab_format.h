/*
 * A symbol table's bytes: this header, the load segments as struct elf_range, the functions in
 * order of their offsets, then a name store in which function number N has name number N.
 */
#pragma once

#include <stdint.h>

struct symtab_header {
	uint32_t segment_count;
	uint32_t function_count;
};

struct symtab_function {
	uint32_t offset; /* In the file. */
	uint32_t size : 31;
	uint32_t named : 1;
};

_Static_assert(sizeof(struct symtab_function) == 8, "tables are searched in place");
