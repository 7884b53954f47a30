/* The symbols whose names share a prefix, found in one pass however many there are. */
#pragma once

#include "elf/structure.h"

struct family_symbol {
	uint64_t position; /* Of its name, in the file's table. */
	uint64_t address, size;
	char rest[104]; /* Its name, after the prefix. */
};

struct symbol_family {
	ARRAY(struct family_symbol) symbols;
};

/* The defined ones of .dynsym, or if that has none, of .symtab. It takes at most 4,096. */
struct symbol_family symbol_family_read(const struct elf_file *elf, const char *prefix);
void symbol_family_release(struct symbol_family *family);
/* The first whose name matches the glob @pattern after the prefix, or NULL. */
const struct family_symbol *symbol_family_find(const struct symbol_family *family,
					       const char *pattern);
