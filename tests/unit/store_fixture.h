/* Made-up recordings, and what a store gives back, as lines of text that can be compared. */
#pragma once

#include "base/array.h"
#include "store/reader.h"
#include "store/writer.h"

#define MADE_START_MS INT64_C(1700000000000)
#define MADE_FLUSH_MS INT64_C(5000)
#define MADE_PERIOD 10101010
#define MADE_PROCESS 0xfeed
#define MADE_JIT_ADDRESS 0x7f0000001000

extern const struct stream made_stream;

struct line {
	int64_t time_ms;
	uint64_t count;
	char *stack; /* Every field of the thread and of each frame. */
	char *rest;  /* The CPU and the weight. */
};

struct reading {
	ARRAY(struct line) lines;
	uint64_t samples;
	uint64_t weight;
	uint64_t lost;
	int64_t recorded_ms;
	size_t segments;
	const struct profile *profile;
};

void reading_add(struct reading *reading, const struct profile *profile,
		 const struct sample *sample);
/* By time, then by text. */
void reading_sort(struct reading *reading);
void reading_release(struct reading *reading);
struct store_visitor reading_visitor(struct reading *reading);
/* Adds to @out and sorts it. */
struct error *reading_scan(const char *path, struct window window, enum store_detail detail,
			   struct reading *out);
/* Sorts it, and hashes all but the counts. */
uint64_t reading_digest(struct reading *reading);
bool reading_equals(const struct reading *left, const struct reading *right);

struct maker {
	uint64_t seed;
	uint32_t variety; /* The number of distinct stacks to draw from. */
	int64_t now_ms;
	struct reading made;
};

static inline void maker_release(struct maker *maker)
{
	reading_release(&maker->made);
}

uint32_t maker_random(struct maker *maker, uint32_t bound);
/* A sample in the coming flush interval. No two of @index below MADE_FLUSH_MS share a time. */
struct sample maker_sample(struct maker *maker, struct profile *profile, uint32_t index);
/* Adds @count samples to @writer and to @maker->made, and flushes. */
struct error *maker_flush(struct maker *maker, struct store_writer *writer, uint32_t count);
/* Adds a sample in unnamed JIT code of MADE_PROCESS at the start of the coming interval. */
void maker_add_jit(struct maker *maker, struct store_writer *writer, uint64_t address);

/* A new empty directory, and its removal with all that is in it. */
char *scratch_create(void);
void scratch_release(char **path);
