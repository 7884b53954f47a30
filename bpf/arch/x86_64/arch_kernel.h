/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The kernel types that each architecture defines for itself. As with the others, only names
 * matter. */
#pragma once

#include "arch.h"

/* Of the running kernel's pages, in which it counts a mapping's offset in its file. */
#define ARCH_KERNEL_PAGE_SHIFT ARCH_PAGE_SHIFT

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
	void *vdso;
} mm_context_t;

struct thread_struct {
	unsigned long fsbase;
};

#pragma clang attribute pop
