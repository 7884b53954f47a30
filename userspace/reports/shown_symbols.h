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

struct shown_symbols {
	struct intern symbols;
	uint32_t *of_frame;
};

enum overloads {
	OVERLOADS_MERGED,
	OVERLOADS_APART, /* As in perf, which gives each its own row under the same name. */
};

void shown_symbols_build(struct shown_symbols *table, struct profile *profile,
			 enum overloads overloads);
void shown_symbols_release(struct shown_symbols *table);

static inline const struct shown_symbol *shown_symbols_at(const struct shown_symbols *table,
							  uint32_t symbol)
{
	return intern_at(&table->symbols, symbol);
}
