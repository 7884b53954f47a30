/* Another tool's samples, held in memory so that a store gets all of them or none. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "profile/profile.h"
#include "profile/sample.h"

enum {
	IMPORT_DEFAULT_FREQUENCY = 49,
	IMPORT_DEPTH_LIMIT = 1000000,
	/* Each bounds memory: the lines that hold a sample, and the bytes of the dictionary. */
	IMPORT_SAMPLE_LIMIT = 50000000,
	IMPORT_DICTIONARY_LIMIT = 1 << 30,
};

/* Which number of a folded line is its count. Differential text has two. */
enum import_count {
	COUNT_UNSAID, /* The last, unless every line seems to have two. */
	COUNT_ONLY,
	COUNT_FIRST,
	COUNT_SECOND,
};

/* What the text itself may not say. Zero or NULL is "not given". */
struct import_options {
	int64_t now_ms;
	bool has_time;
	int64_t time_ms; /* Of the first sample. */
	int64_t duration_ms;
	int64_t frequency;
	bool comm_first;
	enum import_count count;
	const char *event;
	const char *host;
	void (*progress)(double share); /* Of a file whose size is known. */
};

struct import {
	struct import_options options;
	struct profile *profile;
	struct stream stream;
	uint32_t labels; /* For every thread. */
	ARRAY(struct sample) samples;
	ARRAY(struct interval) intervals;
	uint64_t count, weight;
	uint64_t other_events; /* Samples left out by options.event. */
	bool assumed_frequency;
	ARRAY(char *) notes;       /* What the user should know of how the text was read. */
	size_t title_lines;        /* Passed over, above the first sample. */
	struct error *first_title; /* Why the first of them is no sample. */
};

void import_init(struct import *import, const struct import_options *options);
void import_release(struct import *import);

/* The rest is for the readers. */

/* The weight of a sample of CPU time whose period the text does not give. */
uint64_t import_assume_period(struct import *import);
uint32_t import_add_image(struct import *import, const char *path, enum image_kind kind);
/* Adds the host and the labels. */
uint32_t import_add_thread(struct import *import, struct profile_thread thread);
/* Fails past a limit. */
struct error *import_add_sample(struct import *import, struct sample sample);
/* Takes @why a line is no sample. Passes over it above the first sample, and else returns it. */
struct error *import_pass_title(struct import *import, struct error *why);
/* Fails if there is no sample. */
struct error *import_check_samples(struct import *import);
/* Whether all of the @length bytes at @text are digits of @base, of a value that fits. */
bool import_parse_number(const char *text, size_t length, unsigned base, uint64_t *out);
/* Cuts @suffix off @text, if it is there after something else. */
bool import_cut_suffix(char *text, const char *suffix);
/* Cuts a final "+0x1f" off @text, if it is there after something else. */
bool import_cut_offset(char *text, uint64_t *out);
