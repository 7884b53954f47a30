/* Leaves runtimes' steps out of a BPF object, so that the kernel does not spend time on them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/*
 * Changes @object, the bytes of one of our own ELF files. @kept has a bit for each runtime's id,
 * and must be the object's settings.loaded_runtimes too.
 */
void runtime_steps_keep(void *object, size_t size, uint32_t kept);
