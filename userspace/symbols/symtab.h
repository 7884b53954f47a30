/*
 * A file's functions and load segments, as one run of bytes with no pointer in it. The helper
 * builds it, with names already demangled, and the agent looks addresses up in it.
 */
#pragma once

#include "base/buffer.h"
#include "elf/elf_file.h"

/*
 * @debug, the separate debug file, may be NULL. If the names would take the table past
 * @byte_limit, it is built without them and *@degraded is set.
 */
struct error *symtab_build(struct elf_file *elf, struct elf_file *debug, size_t byte_limit,
			   struct buffer *out, bool *degraded);

struct symtab;

/* Trusts nothing in @bytes, which must outlive the table. */
struct error *symtab_open(const void *bytes, size_t size, struct symtab **out);
void symtab_close(struct symtab *symtab);
DEFINE_RELEASE(symtab, symtab_close)

struct symbol {
	uint64_t address; /* The virtual address that was looked up. */
	uint64_t start;   /* Of its symbol, else of its FDE, else @address. */
	const char *name; /* NULL if unnamed. Holds until the next look-up in any table. */
};

/* An offset outside every load segment stands as its own address. */
struct symbol symtab_find(struct symtab *symtab, uint64_t file_offset);
