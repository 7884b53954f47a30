/* One process's JIT code: what its files say, and the samples that still wait for a name. */
#pragma once

#include "runtimes/jitfiles/code_map.h"
#include "runtimes/jitfiles/jit_misses.h"
#include "runtimes/jitfiles/jit_names.h"

/* Zeroed, with @process set, is empty. */
struct jit_code {
	uint64_t process;
	struct code_map maps[CODE_FORMATS];
	jit_misses misses;
	jit_misses used; /* While a file is read again: the code that had named samples. */
	/* Wall time less monotonic time, at its extremes while there have been misses. */
	int64_t least_offset_ns, most_offset_ns;
	int64_t now_ns;    /* Set by the owner before it hands over events. */
	bool is_behind;    /* Partway through a long file, whose rest may overrule what is known. */
	bool has_news;     /* Some code is awaited. */
	bool is_lacking;   /* Names were evicted since the files were last read from their start. */
	bool has_new_miss; /* For the owner to clear. */
};

void jit_code_release(struct jit_code *code);

void jit_code_apply(struct jit_code *code, size_t format, struct code_event event);
/* Forgets what the file of @format has said. */
void jit_code_restart(struct jit_code *code, size_t format);
/* The files have been read to their ends: hands @sink the names that samples were waiting for. */
void jit_code_settle(struct jit_code *code, const struct jit_sink *sink);
/* As jit_names_find(). */
bool jit_code_find(struct jit_code *code, uint64_t address, int64_t time_ns,
		   struct jit_symbol *out);

size_t jit_code_memory(const struct jit_code *code);
/* Gives up an eighth of whichever part is largest. */
void jit_code_shrink(struct jit_code *code);
/* How many names were evicted since the last call. */
uint64_t jit_code_take_evicted(struct jit_code *code);
