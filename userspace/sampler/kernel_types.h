/*
 * The part of the kernel's BTF that a BPF object is relocated against. libbpf searches all of the
 * BTF once for each structure that the object names, which costs more than cutting it down first.
 *
 * Types get new ids and pointers lose their targets, so the object must not use
 * bpf_core_type_id_kernel() or bpf_core_type_matches().
 */
#pragma once

#include "base/error.h"

struct btf;

/* Writes to @fd each kernel type that has a namesake in @object, with all that it holds by value.
 */
struct error *kernel_types_write(const struct btf *object, int fd);
