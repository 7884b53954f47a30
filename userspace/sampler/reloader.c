#include "sampler/reloader.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <string.h>

#include "base/io.h"
#include "base/memory.h"
#include "sampler/object_loader.h"

DEFINE_RELEASE(bpf_object, bpf_object__close)

/* While it runs, its thread alone touches the rest. */
struct load {
	bool is_running;
	pthread_t thread;
	struct sampler_settings settings;
	int programs[RELOADED_PROGRAMS];
	struct error *err;
};

struct reloader {
	struct reloader_options options;
	uint32_t loaded, tried;
	int programs[RELOADED_PROGRAMS]; /* -1 while the first ones stand. */
	struct load load;
};

struct reloader *reloader_create(const struct reloader_options *options)
{
	struct reloader *reloader = memory_allocate(1, sizeof(*reloader));

	*reloader = (struct reloader){ .options = *options,
				       .loaded = options->settings->loaded_runtimes,
				       .tried = options->settings->loaded_runtimes };
	for (size_t i = 0; i < RELOADED_PROGRAMS; i++)
		reloader->programs[i] = reloader->load.programs[i] = -1;
	return reloader;
}

void reloader_destroy(struct reloader *reloader)
{
	if (!reloader)
		return;
	if (reloader->load.is_running)
		pthread_join(reloader->load.thread, NULL);
	error_release(&reloader->load.err);
	for (size_t i = 0; i < RELOADED_PROGRAMS; i++) {
		fd_release(&reloader->programs[i]);
		fd_release(&reloader->load.programs[i]);
	}
	free(reloader);
}

/* Both objects come from one file, so their maps are in the same order. */
static struct error *share_maps(struct bpf_object *object, const struct bpf_object *first,
				const struct sampler_settings *settings)
{
	const struct bpf_map *constants = bpf_object__find_map_by_name(object, ".rodata");
	struct bpf_map *map, *theirs = NULL;

	bpf_object__for_each_map(map, object)
	{
		theirs = bpf_object__next_map(first, theirs);
		if (map == constants ? bpf_map__set_initial_value(map, settings, sizeof(*settings))
				     : bpf_map__reuse_fd(map, bpf_map__fd(theirs)))
			return error_os(errno, "sharing the map %s", bpf_map__name(map));
	}
	return NULL;
}

static void choose_programs(struct bpf_object *object, const struct reloader_options *options,
			    struct bpf_program *chosen[RELOADED_PROGRAMS])
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, object)
	{
		bpf_program__set_autoload(program, false);
	}
	for (size_t i = 0; i < RELOADED_PROGRAMS; i++) {
		const struct bpf_program *first = options->programs[i];

		if (!first || !bpf_program__autoload(first))
			continue;
		chosen[i] = bpf_object__find_program_by_name(object, bpf_program__name(first));
		bpf_program__set_autoload(chosen[i], true);
	}
}

static struct error *load_programs(const struct reloader_options *options, struct load *load)
{
	AUTO(object_loader_release) struct object_loader loader;
	AUTO(bpf_object_release) struct bpf_object *object = NULL;
	struct bpf_program *chosen[RELOADED_PROGRAMS] = { 0 };
	/* Of the first object's skeleton, it takes only the file. */
	struct bpf_object_skeleton skeleton = { .sz = sizeof(skeleton),
						.name = options->skeleton->name,
						.data = options->skeleton->data,
						.data_sz = options->skeleton->data_sz,
						.obj = &object };
	struct error *err = object_loader_open(&loader, &skeleton, load->settings.loaded_runtimes,
					       options->what)
				    ?: share_maps(object, *options->skeleton->obj, &load->settings);

	if (err)
		return err;
	choose_programs(object, options, chosen);
	err = object_loader_load(&loader);
	for (size_t i = 0; !err && i < RELOADED_PROGRAMS; i++) {
		if (!chosen[i])
			continue;
		load->programs[i] = fcntl(bpf_program__fd(chosen[i]), F_DUPFD_CLOEXEC, 0);
		if (load->programs[i] < 0)
			err = error_os(errno, "keeping %s", options->what);
	}
	return err;
}

static void *run_load(void *context)
{
	struct reloader *reloader = context;

	reloader->load.err = load_programs(&reloader->options, &reloader->load);
	malloc_trim(0);
	return NULL;
}

static void report(struct error *err)
{
	error_report(error_wrap(err, "a runtime that was just met will have only native frames"));
}

static void begin_load(struct reloader *reloader, uint32_t added)
{
	struct load *load = &reloader->load;

	reloader->tried |= added;
	load->settings = *reloader->options.settings;
	load->settings.loaded_runtimes = reloader->loaded | added;

	int number = pthread_create(&load->thread, NULL, run_load, reloader);

	load->is_running = !number;
	if (number)
		report(error_os(number, "starting to load %s", reloader->options.what));
}

/* Its thread has been joined. Returns whether it went well. */
static bool end_load(struct reloader *reloader)
{
	struct load *load = &reloader->load;

	load->is_running = false;
	for (size_t i = 0; i < RELOADED_PROGRAMS; i++) {
		fd_release(load->err ? &load->programs[i] : &reloader->programs[i]);
		if (!load->err)
			reloader->programs[i] = fd_take(&load->programs[i]);
	}
	if (load->err) {
		report(TAKE(load->err));
		return false;
	}
	reloader->loaded = load->settings.loaded_runtimes;
	return true;
}

bool reloader_service(struct reloader *reloader, uint32_t runtimes)
{
	struct load *load = &reloader->load;
	bool has_loaded =
		load->is_running && !pthread_tryjoin_np(load->thread, NULL) && end_load(reloader);

	if (!load->is_running && runtimes & ~reloader->tried)
		begin_load(reloader, runtimes & ~reloader->tried);
	return has_loaded;
}

bool reloader_is_busy(const struct reloader *reloader)
{
	return reloader->load.is_running;
}

int reloader_program(const struct reloader *reloader, size_t index)
{
	int latest = reloader->programs[index];

	return latest >= 0 ? latest : bpf_program__fd(reloader->options.programs[index]);
}
