/* The stubs through which a file calls functions that are found at run time. */
#pragma once

#include "elf/structure.h"

struct plt_stub {
	uint64_t address;
	uint32_t size;
	uint32_t name;     /* A position in the dynamic symbols' names, or 0. */
	uint64_t resolver; /* Or the address of the IFUNC that chooses its target, or 0. */
	uint64_t slot;     /* The GOT entry that it jumps through, or 0. */
	uint64_t lazy;     /* Where it goes on to the loader while that is not bound, or 0. */
};

typedef ARRAY(struct plt_stub) plt_stubs;

/* Lists the stubs of every PLT section, not yet with their names and resolvers. */
void plt_list_stubs(const struct elf_file *elf, plt_stubs *out);
/* Fills those in, and reorders @stubs. */
void plt_find_targets(const struct elf_file *elf, plt_stubs *stubs);
