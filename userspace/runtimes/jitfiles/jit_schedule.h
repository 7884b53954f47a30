/* When a process's files are next looked at, and how thoroughly. All times are monotonic. */
#pragma once

#include "runtimes/jitfiles/jit_protocol.h"

struct jit_schedule {
	int64_t first_seen_ns;
	int64_t asked_ns;    /* When the latest request was sent. 0 before the first. */
	int64_t current_ns;  /* All that was written before this has been read. */
	int64_t searched_ns; /* When it was last searched for new files. */
	int64_t reread_ns;   /* When its files were last read from their start. */
	int64_t pause_ns;    /* Grows while looking finds nothing new. */
	int64_t credit;      /* The bytes that it may still have read at full speed. */
	uint64_t file_bytes; /* Read since @reread_ns. */
	bool has_file;
	bool has_more;
	bool is_wanted;  /* A sample is being held for it. */
	bool is_ending;  /* The next look must be at once, and thorough. */
	bool has_exited; /* And that look has been made. */
	bool was_reread_at_exit;
	bool has_exit_watch;
	bool needs_reread; /* There has been a new miss, and names were evicted. */
};

struct jit_schedule jit_schedule_start(int64_t now_ns);
/* @has_misses: samples were stored unnamed, and no name has come for them. */
bool jit_schedule_is_due(const struct jit_schedule *schedule, bool has_misses, int64_t now_ns);
/* What a request sent now should ask: enum jit_request_flag. */
uint32_t jit_schedule_flags(const struct jit_schedule *schedule, bool has_misses, int64_t now_ns);
void jit_schedule_sent(struct jit_schedule *schedule, uint32_t flags, int64_t now_ns);
void jit_schedule_done(struct jit_schedule *schedule, struct jit_outcome outcome);
