/*
 * Where `-o FILE` goes. A regular file appears only once it is whole, so a failure or a Ctrl-C
 * leaves what was there before. One output is open at a time.
 *
 *	AUTO(output_release) struct output output = { 0 };
 *	output_open(path, OUTPUT_TEXT, &output), write to output.file, output_commit(&output)
 */
#pragma once

#include "query/query.h"

enum output_kind {
	OUTPUT_TEXT,
	OUTPUT_BINARY, /* Refused on a terminal. */
};

struct output {
	FILE *file;
	const char *path;
	char *draft;  /* What @file is called until it is committed, or NULL. */
	char *target; /* What it is called then: @path, or the file that it links to. */
};

/* A @path of NULL or "-" is standard output. @path must outlive @out. */
struct error *output_open(const char *path, enum output_kind kind, struct output *out);
/* Fails if writing to @path would destroy a file that @input reads. Call it before opening. */
struct error *output_spare_input(const char *path, const struct query *input);
/* Reports any write that failed, and else puts the file in place. */
struct error *output_commit(struct output *output);
/* Discards whatever was not committed. */
void output_release(struct output *output);
