/*
 * Frames as reports tell them apart: by the names of their image and function. So one function
 * is one symbol across builds, processes and hosts.
 */
#pragma once

#include "profile/profile.h"

/* The names are escaped strings of the profile. */
struct shown_symbol {
	uint32_t image;
	uint32_t name;
	uint32_t kind;
	uint32_t overload; /* Which of an image's like-named functions, if they are kept apart. */
};

struct symbol_table {
	struct intern symbols;
	uint32_t *of_frame;
};

enum overloads {
	OVERLOADS_MERGED,
	OVERLOADS_APART, /* As in perf, which gives each its own row under the same name. */
};

void symbol_table_build(struct symbol_table *table, struct profile *profile,
			enum overloads overloads);
void symbol_table_release(struct symbol_table *table);

static inline const struct shown_symbol *symbol_table_at(const struct symbol_table *table,
							 uint32_t symbol)
{
	return intern_at(&table->symbols, symbol);
}
