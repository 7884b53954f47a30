/* Writes jitdumps, in either byte order. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

struct jitdump_fixture {
	struct buffer file;
	bool is_swapped;
	size_t record_start;
};

struct jitdump_row {
	uint64_t address;
	uint32_t line;
	const char *file;
};

void jitdump_fixture_header(struct jitdump_fixture *dump, uint32_t padding, uint64_t flags);
/* Carries @size bytes of code, if @has_code. */
void jitdump_fixture_load(struct jitdump_fixture *dump, uint64_t time, uint64_t address,
			  uint64_t size, const char *name, bool has_code);
void jitdump_fixture_move(struct jitdump_fixture *dump, uint64_t time, uint64_t from, uint64_t to,
			  uint64_t size);
void jitdump_fixture_debug(struct jitdump_fixture *dump, uint64_t address,
			   const struct jitdump_row *rows, size_t count);
/* A record of any kind, with @size bytes of zeros. */
void jitdump_fixture_other(struct jitdump_fixture *dump, uint32_t kind, size_t size);
