#include "runtimes/ruby/ruby.h"

#include "elf/structure.h"

/* Returns NULL for a version that we do not know. */
static const struct ruby_layout *find_layout(struct elf_file *elf, struct runtime_file *out)
{
	char text[16] = "";
	uint64_t address;
	int32_t patch_level;
	char *rest;

	if (elf_file_find_symbol(elf, "ruby_version", &address))
		elf_file_read_at(elf, address, text, sizeof(text) - 1);
	snprintf(out->version, sizeof(out->version), "%s", text);
	/* Layouts change until a version's release. A preview has no patch level. */
	if (!elf_file_find_symbol(elf, "ruby_patchlevel", &address) ||
	    !elf_file_read_at(elf, address, &patch_level, sizeof(patch_level)) || patch_level < 0)
		return NULL;

	unsigned major = strtoul(text, &rest, 10);

	return *rest == '.' ? ruby_find_layout(major, strtoul(rest + 1, NULL, 10)) : NULL;
}

static bool inspect(struct elf_file *elf, struct runtime_file *out)
{
	struct ruby_file *file = RUNTIME_LAYOUT(out->layout, struct ruby_file);

	if (!elf_file_find_symbol(elf, RUBY_EVALUATES_CODE, &out->anchor_address))
		return false;

	const struct ruby_layout *layout = find_layout(elf, out);

	if (!layout) {
		out->problem = PROBLEM_RUNTIME_VERSION;
		return true;
	}
	file->layout = *layout;
	if (!ruby_locate(elf, file))
		out->problem = PROBLEM_RUNTIME_BUILD;
	out->evaluators[0] =
		(struct code_range){ .start = file->evaluator_start, .end = file->evaluator_end };
	return true;
}

const struct runtime ruby_runtime = {
	.name = "ruby",
	.title = "Ruby",
	.image = "[ruby]",
	.kind = IMAGE_SCRIPT,
	.slot = SLOT_SIDE_STACK,
	.unread_version = "stacklog does not know this version of Ruby",
	.unread_version_remedy = "use a release of Ruby 3.1 to 4.0, or a newer stacklog",
	.unread_build = "stacklog cannot find the threads or the evaluator in this build of Ruby",
	.unread_build_remedy = "use a build that has its symbols, and the default flags for TLS",
	.shares_frames = true,
	.symbols = { RUBY_EVALUATES_CODE },
	.inspect = inspect,
	.describe = ruby_describe,
};
