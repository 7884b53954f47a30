/* Recognises CPython in an ELF file, and knows how each version lays out its frames. */
#pragma once

#include "runtimes/common/runtime.h"
#include "runtimes/cpython/layout.h"

#define CPYTHON_OLDEST_MINOR 11
#define PYTHON_LAYOUTS 8
#define LAYOUT_OF(minor) ((minor) + 1 - CPYTHON_OLDEST_MINOR)

/* Layout 0 is none, layout 1 is the oldest minor version's, and so on. */
extern const struct python_layout cpython_layouts[PYTHON_LAYOUTS];

bool cpython_describe(struct target *target, struct script_frame frame, struct cursor code,
		      struct description *out);
