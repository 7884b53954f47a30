/* Finds a process's JIT files, and decides which to trust. Any call may hang in a file system. */
#pragma once

#include <sys/stat.h>

#include "runtimes/jitfiles/code_reader.h"
#include "runtimes/jitfiles/jit_names.h"

struct jit_file {
	int fd; /* -1 until it is found. Holding it keeps the end of a file that is deleted. */
	bool is_mapped;
	bool was_refused;
	/* The rest is zero for a newly opened file, and is the reader's to keep. */
	bool is_started;
	uint64_t stale_bytes; /* At its start, left by an earlier process. */
	uint64_t offset;
	uint64_t fingerprint;
	struct timespec modified;
};

struct jit_files {
	/* Held so that it outlives its container. JIT_OWN_TMP if it is ours too; -1 if unknown. */
	int tmp;
	unsigned refused; /* Counts up. */
	struct jit_file files[CODE_FORMATS];
};

#define JIT_OWN_TMP (-2)

struct jit_files *jit_files_create(void);
void jit_files_destroy(struct jit_files *files);

/* Returns its directory in /proc, or -1 if it has exited. */
int jit_process_open(const struct jit_process *process);
/* Whether the file was last written before @process started, by another that had its pid. */
bool jit_file_is_stale(const struct stat *status, const struct jit_process *process);
/* Opens files that are new, or have been replaced. @directory is from jit_process_open(). */
void jit_files_search(struct jit_files *files, const struct jit_process *process, int directory);
