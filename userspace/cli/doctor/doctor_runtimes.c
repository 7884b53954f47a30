#include "cli/doctor/doctor_runtimes.h"

#include <inttypes.h>

#include "base/text.h"
#include "cli/render/terminal.h"
#include "runtimes/registry.h"

struct sighting {
	uint32_t label, path;
	uint32_t problem;
	uint64_t samples, samples_read;
};

static const struct profile_image *leaf_image(const struct profile *profile, uint32_t stack)
{
	uint32_t function = profile_leaf_function(profile, stack);

	return profile_image(profile, profile_function(profile, function)->image);
}

static void count_sample(const struct profile *profile, const struct sample *sample,
			 struct intern *sightings)
{
	const struct profile_image *files[RUNTIME_IDS] = { 0 };
	bool is_read[RUNTIME_IDS] = { 0 };

	for (uint32_t stack = sample->stack; !stack_is_root(stack);
	     stack = profile_stack(profile, stack)->parent) {
		const struct profile_image *image = leaf_image(profile, stack);

		if (image->runtime)
			files[runtime_id_of_label(profile_string(profile, image->runtime))] = image;
		else if (image->kind == IMAGE_SCRIPT || image->kind == IMAGE_JIT)
			is_read[runtime_id_of_image(profile_string(profile, image->path))] = true;
	}
	for (uint32_t id = 1; id < RUNTIME_IDS; id++) {
		if (!files[id] || !runtime_by_id(id)->describe)
			continue;

		struct sighting *sighting =
			intern_get(sightings, &(struct sighting){ .label = files[id]->runtime,
								  .path = files[id]->path });

		sighting->problem = files[id]->problem;
		sighting->samples += sample->count;
		sighting->samples_read += is_read[id] ? sample->count : 0;
	}
}

static void print_sighting(const struct profile *profile, const struct sighting *sighting)
{
	AUTO(memory_release) char *label = text_escape(profile_string(profile, sighting->label));
	AUTO(memory_release) char *path = text_escape(profile_string(profile, sighting->path));

	printf("  %s%-8s%s %s (%s): ",
	       terminal_style(sighting->samples_read ? STYLE_GREEN : STYLE_YELLOW),
	       sighting->samples_read ? "read" : "not read", terminal_style(STYLE_PLAIN), label,
	       path);
	if (sighting->samples_read)
		printf("script frames in %" PRIu64 " of %" PRIu64 " samples\n",
		       sighting->samples_read, sighting->samples);
	else if (sighting->problem == PROBLEM_RUNTIME_VERSION)
		puts("the version is not known");
	else if (sighting->problem == PROBLEM_RUNTIME_BUILD)
		puts("this kind of build is not known");
	else
		puts("it ran no script, named its own code, or was left out by --runtimes");
}

void doctor_print_runtimes(const struct query_result *result)
{
	struct intern sightings = INTERN_MAP(struct sighting, problem);

	array_for_each(sample, &result->samples)
		count_sample(result->profile, sample, &sightings);
	if (sightings.count)
		printf("\n%sRuntimes%s\n", terminal_style(STYLE_BOLD), terminal_style(STYLE_PLAIN));
	for (uint32_t i = 0; i < sightings.count; i++)
		print_sighting(result->profile, intern_at(&sightings, i));
	intern_release(&sightings);
}
