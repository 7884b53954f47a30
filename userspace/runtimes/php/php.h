/* Recognises PHP in an ELF file, and knows how each version lays out its frames. */
#pragma once

#include "runtimes/common/runtime.h"
#include "runtimes/php/layout.h"

/* NULL for a version that we do not know. */
const struct php_layout *php_find_layout(unsigned major, unsigned minor);

/*
 * Finds the functions that the steps and the agent must tell from the rest, from the evaluator at
 * out->anchor_address. Returns false if that has no call frame information.
 */
bool php_find_landmarks(struct elf_file *elf, struct runtime_file *out);

bool php_describe(struct target *target, struct script_frame frame, struct cursor code,
		  struct description *out);
