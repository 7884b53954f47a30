#include "formats/perf_script/perf_script_stack.h"

#include <fnmatch.h>
#include <string.h>

#include "profile/languages.h"

enum {
	LINE_NUMBER_LIMIT = INT32_MAX,
	PAGE_BYTES = 4096,
};

struct function_start {
	uint32_t image, name;
	uint64_t within_page;
	uint64_t address;
};

struct perf_stack perf_stack_create(void)
{
	return (struct perf_stack){ .starts = INTERN_MAP(struct function_start, address) };
}

void perf_stack_release(struct perf_stack *stack)
{
	array_release(&stack->frames);
	intern_release(&stack->starts);
}

static bool matches(const char *pattern, const char *path)
{
	return fnmatch(pattern, path, 0) == 0;
}

/* Any other name in brackets is the kernel or one of its modules. */
static enum image_kind bracketed_kind(const char *path)
{
	static const char *const user[] = { "[vdso",  "[vsyscall]", "[vvar",     "[heap]",
					    "[stack", "[anon",      "[uprobes]", "[vectors]" };
	const struct language *language = language_of_image(path);

	if (strncmp(path, "[JIT]", 5) == 0)
		return IMAGE_JIT;
	if (language)
		return language->kind;
	for (size_t i = 0; i < COUNT_OF(user); i++) {
		if (strncmp(path, user[i], strlen(user[i])) == 0)
			return IMAGE_NATIVE;
	}
	return IMAGE_KERNEL;
}

static uint32_t add_module(struct import *import, const char *name)
{
	AUTO(memory_release) char *module = string_format("[%.*s]", (int)strcspn(name, "."), name);

	for (char *dash = module; (dash = strchr(dash, '-'));)
		*dash = '_';
	return import_add_image(import, module, IMAGE_KERNEL);
}

/* Gives the image the name that perf report would. */
static uint32_t add_image(struct import *import, const char *path, bool at_kernel_address)
{
	const char *name = basename(path);

	if (path[0] == '[')
		return import_add_image(import, path, bracketed_kind(path));
	if (name[0] == 'p' && matches("perf-[0-9]*.map", name)) {
		AUTO(memory_release)
		char *jit = string_format("[JIT] tid %.*s", (int)strlen(name) - 9, name + 5);

		return import_add_image(import, jit, IMAGE_JIT);
	}
	if (name[0] == 'j' && matches("jitted-[0-9]*-[0-9]*.so", name))
		return import_add_image(import, path, IMAGE_JIT);
	if (!at_kernel_address)
		return import_add_image(import, path, IMAGE_NATIVE);
	if (strstr(name, ".ko"))
		return add_module(import, name);
	return import_add_image(import, *path ? "[kernel.kallsyms]" : "", IMAGE_KERNEL);
}

/*
 * Only its start tells a function from an overload of the same name. The text may have the
 * addresses of each process, but those agree within their page, so the first stands for all.
 */
static uint64_t find_start(struct perf_stack *stack, struct profile_function function,
			   uint64_t address)
{
	struct function_start key = { function.image, function.name, address % PAGE_BYTES,
				      address };

	return ((struct function_start *)intern_get(&stack->starts, &key))->address;
}

struct error *perf_stack_add_frame(struct perf_stack *stack, struct import *import,
				   const struct frame_line *line)
{
	/* Beyond user frames, such an address is only what a broken frame pointer led to. */
	bool at_kernel_address = line->address >> 48 == 0xffff && !stack->has_user_frame;
	struct perf_frame frame = { .address = line->address, .frame.inlined = line->is_inlined };

	if (stack->frames.count >= IMPORT_DEPTH_LIMIT)
		return error_new("over the limit of %d frames", IMPORT_DEPTH_LIMIT);
	if (line->symbol && !line->path && strcmp(line->symbol, "[truncated]") == 0) {
		stack->is_truncated = true;
		return NULL;
	}
	frame.function.image = add_image(import, line->path ?: "", at_kernel_address);
	frame.function.name = profile_add_string(import->profile, line->symbol);
	frame.frame.offset = line->offset;

	uint32_t kind = profile_image(import->profile, frame.function.image)->kind;

	if (!line->symbol)
		frame.function.address = line->address;
	else if (kind == IMAGE_NATIVE && line->has_offset && !line->is_inlined)
		frame.function.address =
			find_start(stack, frame.function, line->address - line->offset);
	stack->has_user_frame |= kind != IMAGE_KERNEL;
	array_push(&stack->frames, frame);
	return NULL;
}

bool perf_stack_add_source(struct perf_stack *stack, struct import *import, char *line)
{
	if (!stack->frames.count || strspn(line, " ") != 2)
		return false;

	struct profile_frame *frame = &stack->frames.items[stack->frames.count - 1].frame;
	bool is_inlined = import_cut_suffix(line, " (inlined)");
	char *colon = strrchr(line, ':');
	uint64_t number;

	frame->inlined |= is_inlined;
	/* Where perf knows no line, it prints "image[address]" or "??:0". */
	if (!colon || !import_parse_number(colon + 1, strlen(colon + 1), 10, &number))
		return is_inlined || line[strlen(line) - 1] == ']';
	*colon = '\0';
	if (number && number <= LINE_NUMBER_LIMIT) {
		frame->source = profile_add_string(import->profile, line + 2);
		frame->line = number;
	}
	return true;
}

uint32_t perf_stack_finish(struct perf_stack *stack, struct import *import)
{
	uint32_t id = stack->is_truncated ? ROOT_TRUNCATED : ROOT_WHOLE;
	struct perf_frame caller = { 0 };

	while (stack->frames.count) {
		struct perf_frame next = stack->frames.items[--stack->frames.count];

		/* Perf prints "(inlined)" in place of the path. */
		if (next.frame.inlined && next.address == caller.address)
			next.function.image = caller.function.image;
		next.frame.function = profile_add_function(import->profile, next.function);

		uint32_t frame = profile_add_frame(import->profile, next.frame);

		id = profile_add_stack(import->profile, (struct profile_stack){ id, frame });
		caller = next;
	}
	stack->has_user_frame = stack->is_truncated = false;
	return id;
}
