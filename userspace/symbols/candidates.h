/* Everything in a file, and in its debug files, that marks out a function. */
#pragma once

#include "elf/elf_reader.h"

enum candidate_origin {
	ORIGIN_GO,
	ORIGIN_PLT,
	ORIGIN_IFUNC_PLT, /* Its name is that of the function at the file offset `name`. */
	ORIGIN_FULL,      /* .symtab, of the file itself or of a debug file. */
	ORIGIN_DYNAMIC,
	ORIGIN_FDE, /* It has no name. */
	ORIGINS,
};

struct candidate {
	uint32_t offset; /* In the file. */
	uint32_t size;
	uint32_t name; /* A position in the names of its origin. */
	uint8_t origin;
	uint8_t binding;
	bool is_unsized; /* The symbol does not say, and `size` is what is left of its section. */
	bool is_label;   /* The symbol has no type, so it may be anything. */
};

struct candidates {
	const struct elf_file *elf;
	struct elf_file *embedded;
	ARRAY(struct candidate) list; /* By offset, then origin. */
	struct elf_reader names[ORIGINS];
	size_t limit;
	bool overflowed;
};

/* Takes at most @limit. If not @named, only FDEs. @debug may be NULL. */
struct candidates candidates_collect(const struct elf_file *elf, const struct elf_file *debug,
				     size_t limit, bool named);
void candidates_release(struct candidates *candidates);
/* The first that starts at @offset, or NULL. The list must not be empty. */
const struct candidate *candidates_find(const struct candidates *candidates, uint32_t offset);
/* Empty if its origin has no names. */
void candidates_read_name(struct candidates *candidates, const struct candidate *candidate,
			  char out[ELF_MAX_STRING]);
