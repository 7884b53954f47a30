/* What each tests/fuzz/fuzz_NAME.c defines, and what it may call. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Defined by the target: runs one input, and returns 0. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
/* Defined by the target: passes some valid inputs to fuzz_seed. */
void fuzz_write_seeds(void);

void fuzz_seed(const void *bytes, size_t size);
/* A memory file that holds @bytes, positioned at its start. The caller closes it. */
int fuzz_file(const void *bytes, size_t size);
