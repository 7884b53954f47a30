/* Builds a file's unwind table, laid out as include/core/unwind_table.h says. */
#pragma once

#include "base/buffer.h"
#include "elf/elf_file.h"

/*
 * From .eh_frame and Go's frame sizes. Leaves @out empty if the file has neither. The error's
 * number is E2BIG if the table would pass @byte_limit or UNWIND_MAX_RULES.
 */
struct error *unwind_table_build(struct elf_file *elf, size_t byte_limit, struct buffer *out);
