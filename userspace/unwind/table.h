/* Builds a file's unwind table, laid out as include/core/unwind_table.h says. */
#pragma once

#include "base/buffer.h"
#include "elf/elf_file.h"

/*
 * From call frame information, Go's frame sizes and the code itself. @debug, the separate debug
 * file, may be NULL. Leaves @out empty if no rule is found. The error's number is E2BIG if the
 * table would pass @byte_limit or UNWIND_MAX_RULES.
 */
struct error *unwind_table_build(struct elf_file *elf, const struct elf_file *debug,
				 size_t byte_limit, struct buffer *out);
