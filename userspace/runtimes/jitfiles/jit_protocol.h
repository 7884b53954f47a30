/*
 * Two helpers serve every JIT process, in a ring:
 *
 *   agent --requests--> fetcher --bytes--> parser --events--> agent
 *
 * The fetcher keeps its privilege, to reach into any process's root. It opens and reads the files,
 * each request on a thread that may hang for good, and never looks at what they say. The parser
 * has no privilege and touches no file, so nothing can stall it. A process has one slot, and at
 * most one request under way, which JIT_DONE ends.
 */
#pragma once

#include "runtimes/jitfiles/jit_names.h"

enum {
	JIT_SLOTS = 4096,
	JIT_REQUESTS_LIMIT = 256, /* Under way at once, stalled ones included. */
	JIT_MESSAGE_LIMIT = 32768,
	JIT_READ_LIMIT = 1 << 20, /* For each file and request, so that processes take turns. */
};

enum jit_request_flag {
	JIT_SEARCH = 1,     /* Look for files that were not there before. */
	JIT_CHECK_LIFE = 2, /* Find out whether the process has exited. A search does too. */
	JIT_REREAD = 4,
	JIT_FORGET = 8, /* Read nothing, and free the slot. */
};

struct jit_request {
	struct jit_process process;
	uint32_t slot;
	uint32_t flags;
};

enum jit_message_kind {
	JIT_CONNECT, /* First to each helper, with its end of the socket that joins the two. */
	JIT_REQUEST, /* To the fetcher, a struct jit_request. */
	/* The rest begin with a struct jit_header. */
	JIT_RESTART, /* The file is read from its start: what it said before is void. */
	JIT_DATA,    /* To the parser, the file's next bytes. To the agent, events. */
	JIT_DONE,    /* A struct jit_outcome follows. */
};

struct jit_header {
	uint32_t slot;
	uint32_t format; /* An index into code_formats. */
};

enum jit_outcome_flag {
	JIT_HAS_FILE = 1,
	JIT_HAS_MORE = 2,
	JIT_EXITED = 4, /* Since before its files were read. */
	JIT_FORGOTTEN = 8,
};

struct jit_outcome {
	uint32_t flags;
	uint32_t bytes_read;
	uint16_t files_refused; /* Newly. */
	uint16_t parser_kilobytes;
};

/* A struct code_event. Its name, with a NUL, and its lines follow. */
struct jit_event {
	uint64_t address;
	uint64_t size;
	uint64_t old_address;
	int64_t time_ns;
	uint32_t is_move;
	uint32_t lines_size;
};
