/*
 * The helper that reads one mapped file. It takes a request, opens the file at once since it may
 * soon be gone, and waits for a second message before it parses. It writes the unwind table and
 * then the symbol table to its extra descriptor, and answers. If the file holds a runtime it
 * first answers with FILE_PENDING, since script frames cannot be walked later.
 */
#pragma once

#include <stdint.h>

#include "core/control.h"
#include "runtimes/common/runtime.h"

#define FILE_HELPER_JOB "file"

struct file_request {
	uint64_t table_limit; /* 0 if no table is wanted. */
	uint64_t symbol_limit;
	struct path_record record;
};

struct file_answer {
	uint32_t state;   /* enum file_state */
	uint32_t problem; /* enum image_problem */
	uint32_t table_size;
	uint32_t symbol_size;
	uint32_t text_offset;
	struct runtime_file runtime;
	char build_id[132];
};

int file_helper_main(void);
