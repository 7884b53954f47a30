/* Loads a BPF object into the kernel. */
#pragma once

#include <bpf/libbpf.h>

#include "base/error.h"

struct object_loader {
	struct bpf_object_open_opts options; /* Open the skeleton with these. */
	int types;
	char types_path[32];
};

/* @loader can be released even if this fails. */
struct error *object_loader_init(struct object_loader *loader);
void object_loader_release(struct object_loader *loader);
/* @what is for an error's message, such as "the sampler". */
struct error *object_loader_load(struct object_loader *loader, struct bpf_object_skeleton *skeleton,
				 const char *what);
/* The kernel memory of @object's maps, but for those that @is_left_out picks. That may be NULL. */
size_t object_memory(const struct bpf_object *object,
		     bool (*is_left_out)(const struct bpf_map *map));
