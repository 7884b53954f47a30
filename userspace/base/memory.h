/*
 * Allocation that cannot fail: it ends the program when memory runs out.
 * Check a size that comes from input against a limit before passing it here.
 */
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* The memory is zeroed. */
void *memory_allocate(size_t count, size_t size) __attribute__((returns_nonnull));
void *memory_resize(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
void *memory_copy(const void *memory, size_t size) __attribute__((returns_nonnull));
char *string_copy(const char *string) __attribute__((returns_nonnull));
char *string_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
