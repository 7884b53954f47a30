/*
 * Reads the files in which runtimes describe their JIT code. Bytes are fed as they arrive, cut
 * anywhere; an event comes out once its line or record is whole.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/cursor.h"
#include "base/scope.h"

enum {
	CODE_NAME_LIMIT = 4096, /* With its NUL. Longer names are cut. */
	CODE_LINES_LIMIT = 16384,
};

enum code_event_kind {
	CODE_LOAD,
	CODE_MOVE,
};

/* Its pointers hold only during the call that hands it over. */
struct code_event {
	enum code_event_kind kind;
	uint64_t address;
	uint64_t size;        /* Not 0, and the end does not wrap. */
	uint64_t old_address; /* Of a move. */
	int64_t time_ns;      /* By CLOCK_MONOTONIC, or 0 if the file does not say. */
	const char *name;     /* Empty for a move. */
	/*
	 * Rows of a ULEB offset into the code, a ULEB line, and a file name that is empty if it is
	 * that of the row before. Offsets ascend. Line 0 stands for no line.
	 */
	struct cursor lines;
};

struct code_sink {
	void *context;
	void (*event)(void *context, const struct code_event *event);
};

struct code_reader;

struct code_format {
	const char *name;
	/* The file is called PREFIX PID SUFFIX. It is in /tmp, unless the process maps it. */
	const char *prefix;
	const char *suffix;
	bool is_mapped;
	/* @head is the start of a file, and may be all of one that was cut. */
	bool (*recognises)(struct cursor head);

	size_t state_size; /* The state starts zeroed. */
	/* A state that allocates has these two. */
	size_t (*extra_memory)(const void *state);
	void (*release)(void *state);
	/* A text format has this. The line has no white space at either end. */
	void (*parse_line)(struct code_reader *reader, void *state, char *line);
	/* A binary one has these. Given a record's first bytes, how long it is at least. */
	uint64_t (*record_size)(const void *state, struct cursor start);
	/* A long record comes without its end. Returns false if nothing after it can be read. */
	bool (*parse_record)(struct code_reader *reader, void *state, struct cursor record);
	bool (*is_mid_entry)(const void *state); /* May be NULL. */
};

extern const struct code_format jitdump_format, pypy_log_format, perf_map_format;

enum {
	CODE_FORMATS = 3
};
/* Where a process has several files, the first format that knows an address names it. */
extern const struct code_format *const code_formats[CODE_FORMATS];

/* NULL if @head is the start of no file that we read. */
const struct code_format *code_format_detect(struct cursor head);

struct code_reader *code_reader_create(const struct code_format *format, struct code_sink sink);
void code_reader_destroy(struct code_reader *reader);
DEFINE_RELEASE(code_reader, code_reader_destroy)

void code_reader_feed(struct code_reader *reader, struct cursor bytes);
/* For a file that will not grow: takes a last line that lacks its newline as it stands. */
void code_reader_finish(struct code_reader *reader);

struct code_progress {
	uint64_t whole_bytes;   /* In whole lines or records. */
	uint64_t skipped;       /* Malformed lines or records. */
	uint64_t first_skipped; /* Which line or record, from 1. */
	size_t memory;
	bool is_cut;     /* The bytes so far end inside an entry. */
	bool is_damaged; /* Nothing past @whole_bytes can be read. */
};

struct code_progress code_reader_progress(const struct code_reader *reader);

/* For formats. An event with no size is dropped, and an impossible one is counted as skipped. */
void code_reader_emit(struct code_reader *reader, struct code_event event);
void code_reader_skip(struct code_reader *reader);
/* Takes a hexadecimal number, with or without 0x, and the blanks around it, off *@text. */
bool code_parse_hex(const char **text, uint64_t *out);
