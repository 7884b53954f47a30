/* Splits single lines of `perf script`. Any field may be missing, since its -F chooses them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* `comm pid/tid [cpu] seconds: period event: rest`. The strings point into the line. */
struct sample_line {
	const char *comm;
	const char *event; /* NULL if missing. */
	char *rest;        /* The only frame of a sample without a stack, or an event's details. */
	int64_t time_ns;
	uint64_t period;
	uint32_t pid, tid, cpu;
	bool has_tid, has_time, has_period;
};

/* `address symbol+0xoffset (path)`. A missing or unknown symbol or path is NULL. */
struct frame_line {
	uint64_t address;
	uint64_t offset;
	char *symbol;
	char *path;
	bool has_offset;
	bool is_inlined;
	bool is_closed; /* It ends in a path or "(inlined)", so it cannot have been cut. */
	bool is_open;   /* A path starts, and does not end. */
};

/* Whether @line has a sample's time stamp, which no other kind of line has. */
bool perf_line_has_time(const char *line);
/* Takes any text: what has no other field is all comm. */
void perf_line_split_sample(char *line, struct sample_line *out);
/* Fails, leaving @line as it was, unless it starts with an address. */
bool perf_line_split_frame(char *line, struct frame_line *out);
/* Parses "123.456789" up to @length bytes. */
bool perf_line_parse_seconds(const char *text, uint64_t length, int64_t *nanoseconds);
