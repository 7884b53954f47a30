/*
 * Builds a long, busy store through the real writer, from the stacks of a recorded one.
 *
 * A recording has only so many distinct stacks, where a real day keeps finding new ones. So a
 * share of the samples is grafted: the inner frames of one stack go under another recorded
 * occurrence of the frame that called them.
 */
#include "base/array.h"
#include "base/clock.h"
#include "base/quantity.h"
#include "profile/copy.h"
#include "store/reader.h"
#include "store/writer.h"

#define FREQUENCY 49
#define FLUSH_MS INT64_C(5000)
#define HOUR_MS INT64_C(3600000)
/* A core stays with one recorded thread for about this many samples. */
#define BURST 25

typedef ARRAY(uint32_t) id_list;

struct source {
	struct profile *profile;
	struct profile_copier *copier;
	struct stream stream;
	ARRAY(struct sample) samples;
	id_list *nodes_by_frame;
};

struct synthesis {
	struct source source;
	int64_t cores, graft_percent;
	struct store_writer *writer;
	struct profile_copier *copier;
	uint64_t generation;
	id_list inner_frames;
	uint64_t seed;
};

static struct error *begin_segment(void *context, struct profile *profile,
				   const struct stream *stream)
{
	struct source *source = context;

	profile_copier_destroy(source->copier);
	source->copier = profile_copier_create(profile, source->profile);
	source->stream = *stream;
	return NULL;
}

static struct error *take_samples(void *context, const struct sample *samples, size_t count)
{
	struct source *source = context;

	for (size_t i = 0; i < count; i++) {
		struct sample sample = { .thread = profile_copy_thread(source->copier,
								       samples[i].thread) };

		sample.stack = profile_copy_stack(source->copier, samples[i].stack);
		array_push(&source->samples, sample);
	}
	return NULL;
}

static struct error *load(const char *path, struct source *source)
{
	AUTO(store_release) struct store *store = NULL;
	struct store_visitor visitor = { source, begin_segment, .samples = take_samples };

	source->profile = profile_create();

	struct error *err = store_open(path, &store)
				    ?: store_scan(store, WINDOW_ALL, STORE_EACH_SAMPLE, &visitor);
	if (err)
		return err;
	source->nodes_by_frame = memory_allocate(source->profile->frames.count, sizeof(id_list));
	for (uint32_t node = STACK_ROOTS; node < source->profile->stacks.count; node++)
		array_push(&source->nodes_by_frame[profile_stack(source->profile, node)->frame],
			   node);
	return source->samples.count ? NULL : error_new("%s has no samples", path);
}

static size_t draw(struct synthesis *synthesis, size_t bound)
{
	synthesis->seed = synthesis->seed * 6364136223846793005u + 1442695040888963407u;
	return (synthesis->seed >> 33) % bound;
}

static uint32_t graft(struct synthesis *synthesis, uint32_t node)
{
	const struct profile *recorded = synthesis->source.profile;
	id_list *inner = &synthesis->inner_frames;

	for (size_t left = 1 + draw(synthesis, 8); left && !stack_is_root(node); left--) {
		array_push(inner, profile_stack(recorded, node)->frame);
		node = profile_stack(recorded, node)->parent;
	}
	if (!stack_is_root(node)) {
		const id_list *like =
			&synthesis->source.nodes_by_frame[profile_stack(recorded, node)->frame];

		node = like->items[draw(synthesis, like->count)];
	}
	node = profile_copy_stack(synthesis->copier, node);
	while (inner->count) {
		uint32_t frame =
			profile_copy_frame(synthesis->copier, inner->items[--inner->count]);

		node = profile_add_stack(store_writer_profile(synthesis->writer),
					 (struct profile_stack){ node, frame });
	}
	return node;
}

static void add_core(struct synthesis *synthesis, uint32_t core, int64_t since_ms)
{
	const struct source *source = &synthesis->source;
	size_t next = draw(synthesis, source->samples.count);

	for (int64_t tick = 0; tick < FLUSH_MS * FREQUENCY / MS_PER_SECOND; tick++) {
		next = draw(synthesis, BURST) ? (next + 1) % source->samples.count
					      : draw(synthesis, source->samples.count);

		struct sample sample = source->samples.items[next];

		sample.time_ms = since_ms + tick * MS_PER_SECOND / FREQUENCY + core % 20;
		sample.weight = source->stream.period;
		sample.count = 1;
		sample.cpu = core;
		sample.thread = profile_copy_thread(synthesis->copier, sample.thread);
		sample.stack = (int64_t)draw(synthesis, 100) < synthesis->graft_percent
				       ? graft(synthesis, sample.stack)
				       : profile_copy_stack(synthesis->copier, sample.stack);
		store_writer_add(synthesis->writer, &sample);
	}
}

/* The writer rotates by the real clock, so each hour is a run of its own. */
static struct error *write_hour(struct synthesis *synthesis, const char *path, int64_t start_ms)
{
	struct error *err = store_writer_open(path, &synthesis->source.stream,
					      &(struct store_limits){ 0 }, &synthesis->writer);

	synthesis->generation = 0;
	for (int64_t since = start_ms; !err && since < start_ms + HOUR_MS; since += FLUSH_MS) {
		if (synthesis->generation != store_writer_generation(synthesis->writer)) {
			synthesis->generation = store_writer_generation(synthesis->writer);
			profile_copier_destroy(synthesis->copier);
			synthesis->copier = profile_copier_create(
				synthesis->source.profile, store_writer_profile(synthesis->writer));
		}
		for (uint32_t core = 0; core < synthesis->cores; core++)
			add_core(synthesis, core, since);
		err = store_writer_flush(synthesis->writer,
					 &(struct interval){ since, since + FLUSH_MS });
	}
	return err ?: store_writer_close(synthesis->writer);
}

int main(int argc, char **argv)
{
	static struct synthesis synthesis = { .graft_percent = 10 };
	int64_t hours = 0, end_ms = clock_wall_ms() / HOUR_MS * HOUR_MS;

	if (argc != 5 && argc != 6)
		return error_report(error_usage("usage: %s RECORDED_STORE NEW_STORE HOURS CORES "
						"[GRAFTED_PERCENT, default 10]",
						argv[0]));

	struct error *err = quantity_parse_integer(argv[3], 1, 100000, &hours);

	err = err ?: quantity_parse_integer(argv[4], 1, 1024, &synthesis.cores);
	if (!err && argc == 6)
		err = quantity_parse_integer(argv[5], 0, 100, &synthesis.graft_percent);
	err = err ?: load(argv[1], &synthesis.source);
	synthesis.source.stream.period = NS_PER_SECOND / FREQUENCY;
	synthesis.source.stream.cpus = synthesis.cores;
	for (; !err && hours; hours--)
		err = write_hour(&synthesis, argv[2], end_ms - hours * HOUR_MS);
	return error_report(err);
}
