/* Recognises CPython in an ELF file, and knows how each version lays out its frames. */
#pragma once

#include "elf/elf_file.h"
#include "profile/profile.h"
#include "runtimes/cpython/layout.h"

#define CPYTHON_OLDEST_MINOR 11

/* Layout 0 is none, layout 1 is the oldest minor version's, and so on. */
extern const struct python_layout cpython_layouts[PYTHON_LAYOUTS];

/* Sets *out if @elf holds an interpreter that we can read, and says why if it holds another. */
enum image_problem cpython_inspect(struct elf_file *elf, struct python_image *out);
