/*
 * Loads an object's programs again, with the steps of more runtimes and the same maps. The verifier
 * takes tens of milliseconds, so that is done on a thread while the old programs go on sampling.
 */
#pragma once

#include <bpf/libbpf.h>

#include "core/control.h"

enum {
	RELOADED_PROGRAMS = 2
};

/* What these point to must outlive the reloader. */
struct reloader_options {
	const struct bpf_object_skeleton *skeleton; /* It has been loaded. */
	const struct sampler_settings *settings;
	/* Those that walk stacks. One that is NULL, or was not loaded, is left out. */
	const struct bpf_program *programs[RELOADED_PROGRAMS];
	const char *what; /* As for object_loader_load(). */
};

struct reloader;

struct reloader *reloader_create(const struct reloader_options *options);
/* It waits for a load that is under way. */
void reloader_destroy(struct reloader *reloader);

/*
 * Starts a load if @runtimes, a bit for each id, has one that is new. Returns whether a load has
 * ended well since the last call. One that fails is reported, and its runtimes are not tried again.
 */
bool reloader_service(struct reloader *reloader, uint32_t runtimes);
bool reloader_is_busy(const struct reloader *reloader);
/* The latest descriptor of options.programs[@index]. It holds until the next is there. */
int reloader_program(const struct reloader *reloader, size_t index);
