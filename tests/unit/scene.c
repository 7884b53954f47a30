#include "scene.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>
#include <ftw.h>
#include <string.h>

#include "base/clock.h"
#include "store/bulk.h"

int scene_set_up(void **state)
{
	struct scene *scene = memory_allocate(1, sizeof(*scene));

	*scene = (struct scene){
		.directory = "/tmp/stacklog-scene-XXXXXX",
		.filter = filter_create(),
		.stream = { .host = "one", .event = "cpu-clock", .period = 10 * NS_PER_MS },
		.profile = profile_create(),
	};
	scene->query.filter = scene->filter;
	*state = scene;
	return !mkdtemp(scene->directory);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	return remove(path);
}

int scene_tear_down(void **state)
{
	AUTO(memory_release) struct scene *scene = *state;

	query_release(&scene->query);
	filter_destroy(scene->filter);
	profile_destroy(scene->profile);
	array_release(&scene->samples);
	array_release(&scene->intervals);
	return nftw(scene->directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

/* Like names get unlike addresses and offsets, as they do in overloads and across builds. */
static uint32_t add_frame(struct profile *profile, const char *name, uint32_t depth)
{
	bool is_kernel = !strncmp(name, "k_", 2), is_named = strcmp(name, "?") != 0;
	struct profile_image image = {
		.path = profile_add_string(profile, is_kernel ? "[kernel.kallsyms]" : "/bin/app"),
		.kind = is_kernel ? IMAGE_KERNEL : IMAGE_NATIVE,
	};
	struct profile_function function = { is_kernel ? 0 : 0x100 * (1 + depth % 2),
					     profile_add_image(profile, image),
					     is_named ? profile_add_string(profile, name) : 0 };

	return profile_add_frame(
		profile, (struct profile_frame){ profile_add_function(profile, function), depth });
}

void scene_add(struct scene *scene, int second, const char *stack, int count)
{
	struct profile *profile = scene->profile;
	AUTO(memory_release) char *copy = string_copy(stack);
	char *rest = copy;
	uint32_t comm = profile_add_string(profile, strsep(&rest, ";")), depth = 0;
	struct sample sample = { .weight = scene->stream.period, .count = 1 };

	sample.thread = profile_add_thread(
		profile,
		(struct profile_thread){ .pid = stack[0],
					 .tid = stack[0],
					 .comm = comm,
					 .name = comm,
					 .host = profile_add_string(profile, scene->stream.host) });
	for (char *name; (name = strsep(&rest, ";")); depth++)
		sample.stack =
			!strcmp(name, "...")
				? ROOT_NO_TABLE
				: profile_add_stack(
					  profile,
					  (struct profile_stack){
						  sample.stack, add_frame(profile, name, depth) });
	for (int i = 0; i < count; i++) {
		sample.time_ms = scene_window(second, second).since_ms + i * MS_PER_SECOND / count;
		sample.cpu = i % 2;
		array_push(&scene->samples, sample);
	}
}

void scene_record(struct scene *scene, int since_second, int until_second, uint64_t lost)
{
	struct window window = scene_window(since_second, until_second);

	array_push(
		&scene->intervals,
		(struct interval){ window.since_ms, window.until_ms, { [LOST_RING_FULL] = lost } });
}

void scene_save(struct scene *scene, const char *name)
{
	AUTO(memory_release) char *path = string_format("%s/%s", scene->directory, name);
	struct store_bulk batch = { scene->profile,         &scene->stream,
				    scene->samples.items,   scene->samples.count,
				    scene->intervals.items, scene->intervals.count };

	assert_null(store_bulk_import(&batch, path));
	profile_destroy(scene->profile);
	scene->profile = profile_create();
	scene->samples.count = scene->intervals.count = 0;
}

void scene_open(struct scene *scene, const char *name)
{
	AUTO(memory_release) char *path = string_format("%s/%s", scene->directory, name);
	struct store *store;

	assert_null(store_open(path, &store));
	array_push(&scene->query.stores, store);
	scene->query.window = query_span(&scene->query);
}

struct window scene_window(int since_second, int until_second)
{
	return (struct window){ SCENE_START_MS + since_second * MS_PER_SECOND,
				SCENE_START_MS + until_second * MS_PER_SECOND };
}
