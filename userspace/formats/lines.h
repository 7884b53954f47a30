/* Reads text a line at a time, without its byte-order mark, line ends and trailing blanks. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/error.h"

enum {
	LINE_LIMIT = 16 << 20
};

/* Zeroed but for its first two members is a reader at its start. */
struct lines {
	FILE *file;
	void (*progress)(double share); /* May be NULL. Its last call has a share of 1. */
	size_t number;                  /* Of the line that was read last, from 1. */
	bool lacks_end;                 /* The file stops within that line. */
	struct buffer text;
};

/* Sets *out to NULL at the end. The caller may change the line, which holds until the next call. */
struct error *lines_next(struct lines *lines, char **out);
void lines_release(struct lines *lines);
