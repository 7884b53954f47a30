#include "runtimes/php/php.h"

#include "elf/elf_reader.h"
#include "php_instructions.h"
#include "runtimes/common/variables.h"

#define EVALUATOR "execute_ex"
#define ENGINE_VERSION "get_zend_version"
/* No symbol of every version gives the version, but each has this HTTP header as a constant. */
#define VERSION_HEADER "X-Powered-By: PHP/"

static void find_version(const struct elf_file *elf, char version[RUNTIME_VERSION_BYTES])
{
	/* Linkers put constants after code, or else in the same segment. */
	for (size_t i = elf->segments.count; i-- && !*version;) {
		const struct elf_segment *segment = &elf->segments.items[i];
		AUTO(elf_reader_release)
		struct elf_reader reader = elf_reader_stream(elf, segment->range);
		uint64_t position = 0;
		char text[ELF_MAX_STRING];

		if (segment->type != PT_LOAD ||
		    !elf_reader_find(&reader, VERSION_HEADER, strlen(VERSION_HEADER), &position))
			continue;
		elf_reader_string(&reader, position + strlen(VERSION_HEADER), text);
		snprintf(version, RUNTIME_VERSION_BYTES, "%.*s", RUNTIME_VERSION_BYTES - 1, text);
	}
}

/* Layouts change until a minor version's first release candidate. */
static const struct php_layout *find_layout(const char *version)
{
	char *rest;
	unsigned long major = strtoul(version, &rest, 10);
	unsigned long minor = strtoul(rest + (*rest == '.'), &rest, 10);

	if (!strncmp(rest, ".0alpha", 7) || !strncmp(rest, ".0beta", 6) || !strcmp(rest, ".0-dev"))
		return NULL;
	return php_find_layout(major, minor);
}

static bool find_globals(struct elf_file *elf, struct php_file *file)
{
	uint8_t code[PHP_GETTER_BYTES];
	uint64_t getter;

	if (variable_find(elf, "executor_globals", &file->globals))
		return true;
	return variable_find(elf, "executor_globals_offset", &file->globals) &&
	       elf_file_find_symbol(elf, "tsrm_get_ls_cache_tcb_offset", &getter) &&
	       elf_file_read_at(elf, getter, code, sizeof(code)) &&
	       php_read_resources_getter(code, getter, file);
}

static bool inspect(struct elf_file *elf, struct runtime_file *out)
{
	struct php_file *file = RUNTIME_LAYOUT(out->layout, struct php_file);
	uint64_t unused;

	if (!elf_file_find_symbol(elf, EVALUATOR, &out->anchor_address) ||
	    !elf_file_find_symbol(elf, ENGINE_VERSION, &unused))
		return false;
	find_version(elf, out->version);

	const struct php_layout *layout = find_layout(out->version);

	if (!layout)
		out->problem = PROBLEM_RUNTIME_VERSION;
	else if (!find_globals(elf, file) || !php_find_landmarks(elf, out))
		out->problem = PROBLEM_RUNTIME_BUILD;
	else
		file->layout = *layout;
	return true;
}

const struct runtime php_runtime = {
	.name = "php",
	.title = "PHP",
	.image = "[php]",
	.kind = IMAGE_SCRIPT,
	.slot = SLOT_SIDE_STACK,
	.unread_version = "stacklog does not know this version of PHP",
	.unread_version_remedy = "use PHP 8.1 to 8.5, or a newer stacklog",
	.unread_build = "this build of PHP is thread-safe without glibc, or has no unwind tables",
	.unread_build_remedy = "use a build for glibc, or one that is not thread-safe",
	.shares_frames = true,
	.symbols = { ENGINE_VERSION },
	.inspect = inspect,
	.describe = php_describe,
};
