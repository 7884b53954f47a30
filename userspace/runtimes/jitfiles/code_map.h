/*
 * What one file says is at each address. Code with times is known as of any recent moment. Without
 * times, the newest entry that covers an address names it.
 */
#pragma once

#include "runtimes/jitfiles/code_reader.h"

struct code {
	uint64_t start, end;        /* What newer code has left of it. */
	uint64_t origin;            /* Where its first byte is, or was. */
	int64_t since_ns, until_ns; /* 0 if it has no time; INT64_MAX while it is there. */
	struct code *prev, *next;
	uint16_t lines_size;
	bool is_used;    /* It has named a sample, so it is evicted last. */
	bool is_awaited; /* Earlier samples wait for it, so it is kept even once replaced. */
	char name[];     /* The lines follow. */
};

/* Zeroed is empty. */
struct code_map {
	void *tree;            /* The present code, by address. No two overlap. */
	struct code *present;  /* The same, in the order of eviction. */
	struct code *replaced; /* Oldest first. */
	size_t replaced_count;
	int64_t horizon_ns; /* No look-up will ask about a time before this. */
	size_t memory;
	uint64_t evicted;
};

void code_map_release(struct code_map *map);

/* Returns the code that @event puts in place: NULL if it moves code that is not known. */
struct code *code_map_apply(struct code_map *map, const struct code_event *event);
/* NULL if nothing is known to have been there. Code holds until @map is changed. */
struct code *code_map_find(const struct code_map *map, uint64_t address, int64_t time_ns);
/* Sets the horizon, and forgets what was replaced before it and is not awaited. */
void code_map_advance(struct code_map *map, int64_t horizon_ns);
/* Evicts until @map holds at most @memory bytes: old code before new, and unused before used. */
void code_map_shrink(struct code_map *map, size_t memory);

/* A stretch of code that has one source line, or none. */
struct code_line {
	uint64_t start, end;
	const char *source; /* NULL if unknown. */
	uint32_t line;
};

/* @address is within @code, and so within the result. */
struct code_line code_line_at(const struct code *code, uint64_t address);
