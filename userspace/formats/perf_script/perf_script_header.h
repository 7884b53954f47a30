/* What the `#` lines of `perf script --header`, and of our own export, say about a recording. */
#pragma once

#include "formats/import.h"

struct perf_header {
	bool has_capture_time;
	int64_t captured_ms; /* When perf finished its file. */
	bool has_reference;
	int64_t boot_ns; /* The wall time at which the samples' clock was zero. */
	uint64_t frequency;
	uint64_t lost;
	char event[64];
	ARRAY(struct interval) recorded; /* By the samples' clock. */
};

/* Takes a line that starts with '#'. Facts about the host go to @stream; the unknown is ignored. */
void perf_header_read(struct perf_header *header, const char *line, struct stream *stream);
/* Turns the times of @import's samples, in nanoseconds of perf's clock, into wall times. */
void perf_header_date(const struct perf_header *header, struct import *import);
