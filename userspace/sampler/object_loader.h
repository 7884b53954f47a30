/* Loads a BPF object into the kernel. */
#pragma once

#include <bpf/libbpf.h>

#include "base/error.h"

struct object_loader {
	struct bpf_object_skeleton *skeleton;
	const char *what;
	int types;
};

/*
 * Opens the object of @skeleton, with the steps of @runtimes alone. @what is for an error's
 * message, such as "the sampler". @loader can be released even if this fails.
 */
struct error *object_loader_open(struct object_loader *loader, struct bpf_object_skeleton *skeleton,
				 uint32_t runtimes, const char *what);
void object_loader_release(struct object_loader *loader);
struct error *object_loader_load(struct object_loader *loader);
/* The kernel memory of @object's maps, but for those that @is_left_out picks. That may be NULL. */
size_t object_memory(const struct bpf_object *object,
		     bool (*is_left_out)(const struct bpf_map *map));
