/* Puts together what comes ahead of a sample: copied memory, mappings, registers, a side stack. */
#pragma once

#include <stdbool.h>

#include "base/array.h"
#include "base/buffer.h"
#include "capture/side_stack.h"
#include "core/visit_records.h"

/* A page that could not be read is zeros. */
struct memory_copy {
	uint64_t address;
	struct buffer content;
};

struct attachments {
	uint64_t time_ns;
	bool has_state;
	bool stops_at_jit_code;
	struct unwind_state state;
	struct memory_copy copies[PAGE_USES];
	ARRAY(struct code_mapping) mappings;
	struct side_stack side;
	struct visit visit;
};

/*
 * Adds the record of @size bytes at @head, after dropping what an earlier sample, which was lost,
 * left behind. Returns false if it is malformed.
 */
bool attachments_add(struct attachments *attachments, const struct attachment *head, size_t size);
size_t attachments_memory(const struct attachments *attachments);
/* Leaves @attachments empty. */
void attachments_release(struct attachments *attachments);
