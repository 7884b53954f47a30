/* Recognises CRuby in an ELF file, and knows how each version lays out its frames. */
#pragma once

#include "runtimes/common/runtime.h"
#include "runtimes/ruby/layout.h"

/* Every version exports it. It is a function, since a program may have copies of variables. */
#define RUBY_EVALUATES_CODE "rb_iseq_eval"

/* NULL for a version that we do not know. */
const struct ruby_layout *ruby_find_layout(unsigned major, unsigned minor);

/*
 * Fills in the addresses of @file, whose layout is set, with no need of symbols that stripping
 * removes. Returns false if the frames of this build cannot be found.
 */
bool ruby_locate(struct elf_file *elf, struct ruby_file *file);

bool ruby_describe(struct target *target, struct script_frame frame, struct cursor code,
		   struct description *out);
