/* V8, as Node.js has it. include/runtimes/v8/ has the part that runs in the sampler. */
#pragma once

#include "runtimes/common/runtime.h"
#include "runtimes/v8/layout.h"

/* Fills in the builtins' place. Returns false if they cannot be found. */
bool v8_find_builtins(const struct elf_file *elf, struct v8_layout *layout);
bool v8_describe(struct target *target, struct script_frame frame, struct cursor code,
		 struct description *out);
