#include "store_fixture.h"

#include <ftw.h>
#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

const struct stream made_stream = {
	"example", "6.1.0", "x86_64", "Example CPU", "cpu-clock",
	EVENT_CPU, 4,       1 << 30,  MADE_PERIOD,   MADE_START_MS - 1000,
};

static void print_stack(FILE *out, const struct profile *profile, uint32_t stack)
{
	for (; !stack_is_root(stack); stack = profile_stack(profile, stack)->parent) {
		const struct profile_frame *frame =
			profile_frame(profile, profile_stack(profile, stack)->frame);
		const struct profile_function *function =
			profile_function(profile, frame->function);
		const struct profile_image *image = profile_image(profile, function->image);

		fprintf(out, ";%s@%" PRIx64 "+%x %s:%d:%d %s %s %u %u %" PRIx64,
			profile_string(profile, function->name), function->address, frame->offset,
			profile_string(profile, frame->source), frame->line, frame->inlined,
			profile_string(profile, image->path),
			profile_string(profile, image->build_id), image->kind, image->problem,
			image->process);
		if (image->runtime)
			fprintf(out, " %s", profile_string(profile, image->runtime));
	}
	fprintf(out, ";root %u", stack);
}

static void print_thread(FILE *out, const struct profile *profile, uint32_t id)
{
	const struct profile_thread *thread = profile_thread(profile, id);

	fprintf(out, "%s %s %s %s %" PRIu64 " %u %u %u %u %u",
		profile_string(profile, thread->comm), profile_string(profile, thread->name),
		profile_string(profile, thread->exe), profile_string(profile, thread->host),
		thread->start_ms, thread->pid, thread->tid, thread->parent_pid, thread->uid,
		thread->exec_count);
	for (id = thread->labels; id; id = profile_label(profile, id)->next)
		fprintf(out, " %s=%s", profile_string(profile, profile_label(profile, id)->key),
			profile_string(profile, profile_label(profile, id)->value));
}

void reading_add(struct reading *reading, const struct profile *profile,
		 const struct sample *sample)
{
	struct line line = { sample->time_ms, sample->count, NULL,
			     string_format("%u %" PRIu64, sample->cpu, sample->weight) };
	size_t size;
	FILE *out = open_memstream(&line.stack, &size);

	print_thread(out, profile, sample->thread);
	print_stack(out, profile, sample->stack);
	fclose(out);
	array_push(&reading->lines, line);
	reading->samples += sample->count;
	reading->weight += sample->weight;
}

static int compare_lines(const void *left_pointer, const void *right_pointer)
{
	const struct line *left = left_pointer, *right = right_pointer;

	return COMPARE(left->time_ms, right->time_ms) ?:
		       strcmp(left->stack, right->stack) ?:
			       strcmp(left->rest, right->rest) ?: COMPARE(left->count, right->count);
}

void reading_sort(struct reading *reading)
{
	array_sort(&reading->lines, compare_lines);
}

uint64_t reading_digest(struct reading *reading)
{
	uint64_t digest = 0;

	reading_sort(reading);
	array_for_each(line, &reading->lines) {
		AUTO(memory_release)
		char *text =
			string_format("%" PRId64 " %s %s", line->time_ms, line->rest, line->stack);

		digest = XXH64(text, strlen(text), digest);
	}
	return digest;
}

bool reading_equals(const struct reading *left, const struct reading *right)
{
	for (size_t i = 0; i < left->lines.count && i < right->lines.count; i++) {
		if (compare_lines(&left->lines.items[i], &right->lines.items[i]))
			return false;
	}
	return left->lines.count == right->lines.count;
}

void reading_release(struct reading *reading)
{
	array_for_each(line, &reading->lines) {
		free(line->stack);
		free(line->rest);
	}
	array_release(&reading->lines);
	*reading = (struct reading){ 0 };
}

static struct error *begin_segment(void *context, struct profile *profile,
				   const struct stream *stream)
{
	struct reading *reading = context;

	reading->profile = profile;
	reading->segments++;
	return NULL;
}

static struct error *take_interval(void *context, const struct interval *interval)
{
	struct reading *reading = context;

	reading->lost += counters_lost(interval->counters);
	reading->recorded_ms += interval->until_ms - interval->since_ms;
	return NULL;
}

static struct error *take_samples(void *context, const struct sample *samples, size_t count)
{
	struct reading *reading = context;

	for (size_t i = 0; i < count; i++)
		reading_add(reading, reading->profile, &samples[i]);
	return NULL;
}

struct store_visitor reading_visitor(struct reading *reading)
{
	return (struct store_visitor){ reading, begin_segment, take_interval, take_samples };
}

struct error *reading_scan(const char *path, struct window window, enum store_detail detail,
			   struct reading *out)
{
	AUTO(store_release) struct store *store = NULL;
	struct store_visitor visitor = reading_visitor(out);
	struct error *err = store_open(path, &store) ?: store_scan(store, window, detail, &visitor);

	reading_sort(out);
	return err;
}

uint32_t maker_random(struct maker *maker, uint32_t bound)
{
	maker->seed = maker->seed * 6364136223846793005u + 1442695040888963407u;
	return (maker->seed >> 33) % bound;
}

static uint32_t numbered(struct profile *profile, const char *prefix, uint32_t number)
{
	AUTO(memory_release) char *text = string_format("%s%u", prefix, number);

	return profile_add_string(profile, text);
}

/* Some functions are unnamed, and some share their name and image, as overloads do. */
static uint32_t make_frame(struct profile *profile, uint32_t number, uint32_t place)
{
	struct profile_image image = { .kind = number % 2, .problem = number % 3 };
	struct profile_function function = { .address = (uint64_t)number * 80 };
	struct profile_frame frame = { .offset = place * 200, .inlined = place == 2 };

	image.path = numbered(profile, "/lib/image", number % 3);
	image.build_id = numbered(profile, "abcdef", number % 3);
	image.runtime = number % 3 == 1 ? profile_add_string(profile, "Example 1.2.3") : 0;
	function.image = profile_add_image(profile, image);
	function.name = number % 7 ? numbered(profile, "function", number / 6) : 0;
	frame.function = profile_add_function(profile, function);
	frame.source = place ? numbered(profile, "source", number % 2) : 0;
	frame.line = place * number;
	return profile_add_frame(profile, frame);
}

static uint32_t make_stack(struct profile *profile, uint32_t number, uint32_t variety)
{
	struct maker path = { number };
	uint32_t stack = number % 9 == 1 ? ROOT_NO_TABLE : ROOT_WHOLE;
	uint32_t depth = maker_random(&path, 9);

	for (uint32_t level = 0; level < depth; level++) {
		uint32_t function = maker_random(&path, level < 3 ? 3 : variety);
		uint32_t frame = make_frame(profile, function, maker_random(&path, 3));

		stack = profile_add_stack(profile, (struct profile_stack){ stack, frame });
	}
	return stack;
}

static uint32_t make_thread(struct profile *profile, uint32_t number)
{
	struct profile_thread thread = {
		9000 - number, 100 + number / 2, 100 + number, 1, number, 2
	};

	thread.comm = numbered(profile, "command", number / 2);
	thread.name = numbered(profile, "thread", number);
	thread.exe = numbered(profile, "/bin/program", number / 2);
	thread.host = profile_add_string(profile, made_stream.host);
	thread.labels = profile_add_label(profile, 0, LABEL_CGROUP, "/system.slice");
	if (number % 2)
		thread.labels = profile_add_label(profile, thread.labels, "rank", "3");
	return profile_add_thread(profile, thread);
}

struct sample maker_sample(struct maker *maker, struct profile *profile, uint32_t index)
{
	struct sample sample = { maker->now_ms + index * INT64_C(37) % MADE_FLUSH_MS, MADE_PERIOD,
				 1 };

	sample.cpu = maker_random(maker, 4) - 1;
	if (sample.cpu == CPU_UNKNOWN) {
		sample.count = 1 + maker_random(maker, 3);
		sample.weight = maker_random(maker, 3 * MADE_PERIOD);
	}
	sample.thread = make_thread(profile, maker_random(maker, 5));
	sample.stack = make_stack(profile, maker_random(maker, maker->variety), maker->variety);
	return sample;
}

struct error *maker_flush(struct maker *maker, struct store_writer *writer, uint32_t count)
{
	struct interval interval = { maker->now_ms, maker->now_ms + MADE_FLUSH_MS,
				     .agent_cpu_ns = 5000000, .agent_memory_bytes = 20 << 20 };

	interval.counters[LOST_RING_FULL] = 1;
	for (uint32_t i = 0; i < count; i++) {
		struct sample sample = maker_sample(maker, store_writer_profile(writer), i);

		reading_add(&maker->made, store_writer_profile(writer), &sample);
		store_writer_add(writer, &sample);
	}
	maker->now_ms = interval.until_ms;
	return store_writer_flush(writer, &interval);
}

void maker_add_jit(struct maker *maker, struct store_writer *writer, uint64_t address)
{
	struct profile *profile = store_writer_profile(writer);
	struct profile_image image = { MADE_PROCESS, profile_add_string(profile, "[JIT] tid 100"),
				       0, IMAGE_JIT };
	struct profile_function function = { address, profile_add_image(profile, image) };
	struct profile_frame frame = { profile_add_function(profile, function) };
	struct profile_stack node = { ROOT_WHOLE, make_frame(profile, 1, 0) };

	node.parent = profile_add_stack(profile, node);
	node.frame = profile_add_frame(profile, frame);
	node.parent = profile_add_stack(profile, node);
	node.frame = make_frame(profile, 2, 0);

	struct sample sample = { maker->now_ms, MADE_PERIOD, 1, 0,
				 profile_add_stack(profile, node) };

	reading_add(&maker->made, profile, &sample);
	store_writer_add(writer, &sample);
}

char *scratch_create(void)
{
	char *path = string_format("%s/stacklog-test-XXXXXX", getenv("TMPDIR") ?: "/tmp");

	if (!mkdtemp(path))
		abort();
	return path;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

void scratch_release(char **path)
{
	nftw(*path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	free(*path);
}
