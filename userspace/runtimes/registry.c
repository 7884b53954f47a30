#include "runtimes/registry.h"

#include "elf/exports.h"

#define DECLARE(name, unwind, side_step) extern const struct runtime name##_runtime;
#define ENTER(name, unwind, side_step) [RUNTIME_ID(name)] = &name##_runtime,

RUNTIME_TABLE(DECLARE)

static const struct runtime *const runtimes[RUNTIME_IDS] = { RUNTIME_TABLE(ENTER) };

_Static_assert(RUNTIME_IDS - 1 <= MOST_RUNTIMES, "a frame has room for the id");

const struct runtime *runtime_by_id(uint32_t id)
{
	return id < RUNTIME_IDS ? runtimes[id] : NULL;
}

uint32_t runtime_id_of_label(const char *label)
{
	for (uint32_t id = 1; id < RUNTIME_IDS; id++) {
		size_t length = strlen(runtimes[id]->title);

		if (strncmp(label, runtimes[id]->title, length) == 0 &&
		    (!label[length] || label[length] == ' '))
			return id;
	}
	return RUNTIME_NONE;
}

uint32_t runtime_id_of_image(const char *path)
{
	uint32_t id = RUNTIME_IDS - 1;

	while (id && !(runtimes[id]->image && strcmp(runtimes[id]->image, path) == 0))
		id--;
	return id;
}

char *runtime_label(const struct runtime_file *file)
{
	return string_format("%s%s%s", runtimes[file->id]->title, *file->version ? " " : "",
			     file->version);
}

static uint32_t find_by_name(const char *name)
{
	uint32_t id = RUNTIME_IDS - 1;

	while (id && strcmp(runtimes[id]->name, name) != 0)
		id--;
	return id;
}

static struct error *refuse_name(const char *name)
{
	AUTO(buffer_release) struct buffer names = { 0 };

	for (uint32_t id = 1; id < RUNTIME_IDS; id++) {
		buffer_append(&names, runtimes[id]->name, strlen(runtimes[id]->name));
		buffer_u8(&names, id + 1 < RUNTIME_IDS ? ',' : 0);
	}
	return error_usage("'%s' is no runtime; give all, none, or some of %s", name, names.bytes);
}

struct error *runtimes_parse(const char *list, uint32_t *out)
{
	AUTO(memory_release) char *copy = string_copy(list);
	uint32_t set = 0;
	char *rest;

	for (char *name = strtok_r(copy, ", ", &rest) ?: copy; name;
	     name = strtok_r(NULL, ", ", &rest)) {
		if (strcmp(name, "all") == 0)
			set = ALL_RUNTIMES;
		else if (find_by_name(name))
			set |= 1u << find_by_name(name);
		else if (strcmp(name, "none") != 0)
			return refuse_name(name);
	}
	*out = set;
	return NULL;
}

static bool convert_to_offsets(const struct elf_file *elf, struct runtime_file *file)
{
	uint64_t offset;

	if (!elf_file_address_to_offset(elf, file->anchor_address, &offset) ||
	    __builtin_add_overflow(offset, 0, &file->anchor_offset))
		return false;
	for (struct code_range *range = file->evaluators;
	     range < file->evaluators + RUNTIME_EVALUATORS && range->end; range++) {
		if (!elf_file_address_to_offset(elf, range->start, &offset))
			return false;
		*range = (struct code_range){ .start = offset,
					      .end = offset + (range->end - range->start) };
	}
	return true;
}

void runtimes_inspect(struct elf_file *elf, struct runtime_file *out)
{
	const char *symbols[RUNTIME_IDS][RUNTIME_SYMBOLS] = { 0 };

	for (uint32_t id = 1; id < RUNTIME_IDS; id++)
		memcpy(symbols[id], runtimes[id]->symbols, sizeof(symbols[id]));

	uint64_t found =
		elf_may_have_symbols(elf, (const char **)symbols, RUNTIME_IDS * RUNTIME_SYMBOLS);

	for (uint32_t id = 1; id < RUNTIME_IDS; id++) {
		*out = (struct runtime_file){ 0 };
		if (!(found >> id * RUNTIME_SYMBOLS & ((1u << RUNTIME_SYMBOLS) - 1)) ||
		    !runtimes[id]->inspect(elf, out))
			continue;
		out->id = id;
		if (runtime_file_is_readable(out) && !convert_to_offsets(elf, out))
			out->problem = PROBLEM_RUNTIME_VERSION;
		/* It is the file's own text, and the agent takes nothing but printable ASCII. */
		for (char *at = out->version; *at; at++)
			*at = *at >= ' ' && *at <= '~' ? *at : '?';
		return;
	}
	*out = (struct runtime_file){ 0 };
}

/* The steps bound all that they take from a layout, so any bytes will do there. */
bool runtime_file_is_sound(const struct runtime_file *file)
{
	size_t length = 0;

	while (length < sizeof(file->version) && file->version[length] >= ' ' &&
	       file->version[length] <= '~')
		length++;
	return file->id < RUNTIME_IDS && length < sizeof(file->version) && !file->version[length] &&
	       file->starts_coroutines <= true &&
	       (!file->problem || file->problem == PROBLEM_RUNTIME_VERSION ||
		file->problem == PROBLEM_RUNTIME_BUILD);
}

bool runtime_file_is_readable(const struct runtime_file *file)
{
	return file->id && !file->problem && !file->starts_coroutines;
}

struct runtime_layout runtime_file_layout(const struct runtime_file *file)
{
	const struct runtime *runtime = runtimes[file->id];
	struct runtime_layout layout = {
		.state = runtime->attach ? LAYOUT_NEEDS_PROCESS : LAYOUT_READY,
		.keeps_frame_pointers = runtime->keeps_frame_pointers,
	};

	memcpy(layout.words, file->layout, sizeof(layout.words));
	return layout;
}
