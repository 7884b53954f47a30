#include "runtimes/cpython/cpython.h"

#include "elf/structure.h"
#include "runtimes/common/variables.h"

/* Layouts change until a version's first release candidate. */
#define RELEASE_CANDIDATE 0xc

#define EVALUATOR "_PyEval_EvalFrameDefault"
#define GREENLET "PyInit__greenlet"

/* Returns NULL for a version that we do not know. Those before 3.11 do not state theirs. */
static const struct python_layout *find_layout(struct elf_file *elf, struct runtime_file *out)
{
	uint64_t address;
	uint32_t version;

	if (!elf_file_find_symbol(elf, "Py_Version", &address) ||
	    !elf_file_read_at(elf, address, &version, sizeof(version)))
		return NULL;

	uint32_t major = version >> 24, minor = version >> 16 & 0xff, index = LAYOUT_OF(minor);

	snprintf(out->version, sizeof(out->version), "%u.%u.%u", major, minor, version >> 8 & 0xff);
	if (major != 3 || (version >> 4 & 0xf) < RELEASE_CANDIDATE || index >= PYTHON_LAYOUTS)
		return NULL;
	return cpython_layouts[index].thread_id ? &cpython_layouts[index] : NULL;
}

static bool inspect(struct elf_file *elf, struct runtime_file *out)
{
	struct python_file *file = RUNTIME_LAYOUT(out->layout, struct python_file);
	uint64_t unused;

	if (!elf_file_find_symbol(elf, EVALUATOR, &out->anchor_address)) {
		out->starts_coroutines = true;
		return elf_file_find_symbol(elf, GREENLET, &unused);
	}

	const struct python_layout *layout = find_layout(elf, out);

	if (elf_file_find_symbol(elf, "_Py_MergeZeroLocalRefcount", &unused))
		out->problem = PROBLEM_RUNTIME_BUILD;
	else if (!layout || !variable_find(elf, "_PyRuntime", &file->runtime) ||
		 !variable_find(elf, "PyCode_Type", &file->code_type))
		out->problem = PROBLEM_RUNTIME_VERSION;
	else
		file->layout = *layout;
	return true;
}

const struct runtime cpython_runtime = {
	.name = "python",
	.title = "CPython",
	.image = "[python]",
	.kind = IMAGE_SCRIPT,
	.slot = SLOT_SIDE_STACK,
	.unread_version = "stacklog does not know this version of CPython",
	.unread_version_remedy = "use CPython 3.11 to 3.15, or a newer stacklog",
	.unread_build = "this is a free-threaded build of CPython",
	.unread_build_remedy = "use a build with the GIL",
	.keeps_frame_pointers = true,
	.shares_frames = true,
	.is_preloaded = true,
	.symbols = { EVALUATOR, GREENLET },
	.inspect = inspect,
	.describe = cpython_describe,
};
