#include "store/renamer.h"

#include <sys/param.h>

#include "store/late_names.h"

struct unnamed_frame {
	uint64_t process;
	uint64_t address;
	uint32_t frame;
};

/* A node of a frame's list of names, newest first. */
struct naming {
	struct window window;
	uint32_t frame;
	uint32_t next;
};

/* What a stack is called, and for how long around the time that it was last asked for. */
struct renamed_stack {
	struct window window;
	uint32_t stack;
};

struct renamer {
	struct profile *profile;
	size_t most_bytes;
	ARRAY(struct unnamed_frame) unnamed;
	ARRAY(struct naming) namings; /* The first is the end of every list. */
	uint32_t *newest_namings;     /* By frame. */
	struct renamed_stack *stacks;
	ARRAY(uint32_t) path;
};

uint64_t renamer_awaited_process(const struct profile *profile, uint32_t function)
{
	const struct profile_function *entry = profile_function(profile, function);
	const struct profile_image *image = profile_image(profile, entry->image);

	return !entry->name && image->kind == IMAGE_JIT ? image->process : 0;
}

static int compare_unnamed(const void *left_pointer, const void *right_pointer)
{
	const struct unnamed_frame *left = left_pointer, *right = right_pointer;

	return COMPARE(left->process, right->process) ?: COMPARE(left->address, right->address);
}

static void add_naming(struct renamer *renamer, const struct unnamed_frame *unnamed,
		       const struct late_name *name)
{
	struct profile *profile = renamer->profile;
	uint32_t function = profile_frame(profile, unnamed->frame)->function;
	struct profile_function named = { .image = profile_function(profile, function)->image,
					  .name = profile_add_string(profile, name->name) };
	struct profile_frame frame = { profile_add_function(profile, named),
				       unnamed->address - name->address,
				       profile_add_string(profile, name->source), name->line };
	struct naming naming = { { name->since_ms, name->until_ms },
				 profile_add_frame(profile, frame),
				 renamer->newest_namings[unnamed->frame] };

	renamer->newest_namings[unnamed->frame] = renamer->namings.count;
	array_push(&renamer->namings, naming);
}

static bool has_room(const struct renamer *renamer)
{
	return profile_memory(renamer->profile) + renamer->namings.count * sizeof(struct naming) <=
	       renamer->most_bytes;
}

static void match_name(void *context, const struct late_name *name)
{
	struct renamer *renamer = context;
	const struct unnamed_frame *unnamed = renamer->unnamed.items;
	const struct unnamed_frame key = { name->process, name->address };
	size_t low = 0;

	for (size_t high = renamer->unnamed.count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (compare_unnamed(&unnamed[middle], &key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < renamer->unnamed.count && unnamed[low].process == name->process &&
	       unnamed[low].address - name->address < name->size && has_room(renamer);
	     low++)
		add_naming(renamer, &unnamed[low], name);
}

static void find_unnamed(struct renamer *renamer)
{
	const struct profile *profile = renamer->profile;

	for (uint32_t id = 0; id < profile->frames.count; id++) {
		const struct profile_frame *frame = profile_frame(profile, id);
		uint64_t process = renamer_awaited_process(profile, frame->function);
		uint64_t start = profile_function(profile, frame->function)->address;

		if (process)
			array_push(&renamer->unnamed,
				   (struct unnamed_frame){ process, start + frame->offset, id });
	}
	array_sort(&renamer->unnamed, compare_unnamed);
}

bool renamer_create_within(const struct catalog *catalog, struct profile *profile,
			   struct window window, size_t most_bytes, struct renamer **out)
{
	if (!catalog->names.count)
		return true;

	AUTO(renamer_release) struct renamer *renamer = memory_allocate(1, sizeof(*renamer));
	uint64_t process = 0;
	bool is_whole = true;

	renamer->profile = profile;
	renamer->most_bytes = most_bytes;
	renamer->newest_namings = memory_allocate(profile->frames.count, sizeof(uint32_t));
	array_push(&renamer->namings, (struct naming){ 0 });
	find_unnamed(renamer);
	array_for_each(unnamed, &renamer->unnamed) {
		if (unnamed->process != process)
			is_whole &= late_names_visit(catalog, unnamed->process, window, match_name,
						     renamer);
		process = unnamed->process;
	}
	is_whole &= has_room(renamer);
	if (renamer->namings.count == 1)
		return is_whole;
	renamer->stacks = memory_allocate(profile->stacks.count, sizeof(*renamer->stacks));
	for (uint32_t root = 0; root < STACK_ROOTS; root++)
		renamer->stacks[root] = (struct renamed_stack){ WINDOW_ALL, root };
	*out = TAKE(renamer);
	return is_whole;
}

struct renamer *renamer_create(const struct catalog *catalog, struct profile *profile,
			       struct window window)
{
	struct renamer *renamer = NULL;

	renamer_create_within(catalog, profile, window, SIZE_MAX, &renamer);
	return renamer;
}

void renamer_destroy(struct renamer *renamer)
{
	if (!renamer)
		return;
	array_release(&renamer->unnamed);
	array_release(&renamer->namings);
	array_release(&renamer->path);
	free(renamer->newest_namings);
	free(renamer->stacks);
	free(renamer);
}

/* Also narrows @valid to the stretch around @time_ms in which the answer is the same. */
static uint32_t frame_at(const struct renamer *renamer, uint32_t frame, int64_t time_ms,
			 struct window *valid)
{
	for (uint32_t at = renamer->newest_namings[frame]; at;
	     at = renamer->namings.items[at].next) {
		struct window window = renamer->namings.items[at].window;

		if (time_ms < window.since_ms) {
			valid->until_ms = MIN(valid->until_ms, window.since_ms);
		} else if (time_ms >= window.until_ms) {
			valid->since_ms = MAX(valid->since_ms, window.until_ms);
		} else {
			valid->since_ms = MAX(valid->since_ms, window.since_ms);
			valid->until_ms = MIN(valid->until_ms, window.until_ms);
			return renamer->namings.items[at].frame;
		}
	}
	return frame;
}

uint32_t renamer_stack_at(struct renamer *renamer, uint32_t stack, int64_t time_ms)
{
	for (; !window_has_time(renamer->stacks[stack].window, time_ms);
	     stack = profile_stack(renamer->profile, stack)->parent)
		array_push(&renamer->path, stack);

	struct renamed_stack renamed = renamer->stacks[stack];

	while (renamer->path.count) {
		stack = renamer->path.items[--renamer->path.count];

		struct profile_stack old = *profile_stack(renamer->profile, stack);
		struct profile_stack node = { renamed.stack, frame_at(renamer, old.frame, time_ms,
								      &renamed.window) };
		bool is_same = node.parent == old.parent && node.frame == old.frame;

		renamed.stack = is_same ? stack : profile_add_stack(renamer->profile, node);
		renamer->stacks[stack] = renamed;
	}
	return renamed.stack;
}

void renamer_apply(struct renamer *renamer, struct sample *samples, size_t count)
{
	for (size_t i = 0; i < count; i++)
		samples[i].stack = renamer_stack_at(renamer, samples[i].stack, samples[i].time_ms);
}
