/* Source lines and inlined calls, by address. */
#pragma once

#include "base/array.h"
#include "debuginfo/locator.h"

struct dwarf_index;

/*
 * The index is empty if @fd, which may be closed afterwards, has no DWARF. A form that cannot be
 * read gets a note, which calls the program @path.
 */
struct dwarf_index *dwarf_index_open(int fd, const char *path, struct locator *locator);
void dwarf_index_close(struct dwarf_index *index);

/* The strings last as long as the index. */
struct source_place {
	const char *function; /* Perhaps mangled. NULL for the function that is not inlined. */
	const char *file;     /* NULL if unknown. */
	uint32_t line;
};

typedef ARRAY(struct source_place) source_places;

/* Appends the place in the function itself and, if @inlined, in each inlined call, inwards. */
void dwarf_index_find(struct dwarf_index *index, uint64_t address, bool inlined,
		      source_places *out);
