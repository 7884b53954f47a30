#include "runtimes/cpython/cpython.h"

#include "elf/structure.h"

#define LAYOUT_OF(minor) ((minor) + 1 - CPYTHON_OLDEST_MINOR)

/* What has not moved since 3.12. */
#define SINCE_3_12                                                                   \
	.thread_next = 8, .frame_code = 0, .frame_previous = 8, .entry_owner = 3,    \
	.code_first_line = 68, .code_file = 112, .code_name = 128, .ascii_text = 40, \
	.compact_text = 56

/* tests/e2e/test_python.py checks each of these against that version's own headers. */
const struct python_layout cpython_layouts[PYTHON_LAYOUTS] = {
	[LAYOUT_OF(11)] = { .runtime_interpreters = 40,
			    .interpreter_next = 0,
			    .interpreter_threads = 16,
			    .thread_next = 8,
			    .thread_id = 152,
			    .thread_frame = 56,
			    .has_cframes = true,
			    .cframe_frame = 8,
			    .cframe_previous = 16,
			    .frame_code = 32,
			    .frame_previous = 48,
			    .code_first_line = 72,
			    .code_file = 112,
			    .code_name = 128,
			    .ascii_text = 48,
			    .compact_text = 72 },
	[LAYOUT_OF(12)] = { SINCE_3_12, .runtime_interpreters = 40, .interpreter_next = 0,
			    .interpreter_threads = 72, .thread_id = 136, .thread_frame = 56,
			    .has_cframes = true, .cframe_frame = 0, .cframe_previous = 8,
			    .frame_owner = 70 },
	[LAYOUT_OF(13)] = { SINCE_3_12, .runtime_interpreters = 632, .interpreter_next = 7264,
			    .interpreter_threads = 7344, .thread_id = 152, .thread_frame = 72,
			    .frame_owner = 70 },
	[LAYOUT_OF(14)] = { SINCE_3_12, .runtime_interpreters = 808, .interpreter_next = 7272,
			    .interpreter_threads = 7344, .thread_id = 152, .thread_frame = 72,
			    .frame_owner = 74 },
	[LAYOUT_OF(15)] = { SINCE_3_12, .runtime_interpreters = 936, .interpreter_next = 7264,
			    .interpreter_threads = 7336, .thread_id = 176, .thread_frame = 72,
			    .frame_owner = 74 },
};

/* Layouts change until a version's first release candidate. */
#define RELEASE_CANDIDATE 0xc

/* Returns 0 for a version that we do not know. Those before 3.11 do not state theirs. */
static uint32_t find_layout(struct elf_file *elf)
{
	uint64_t address;
	uint32_t version;

	if (!elf_file_find_symbol(elf, "Py_Version", &address) ||
	    !elf_file_read_at(elf, address, &version, sizeof(version)))
		return 0;

	uint32_t major = version >> 24, layout = LAYOUT_OF(version >> 16 & 0xff);

	if (major != 3 || (version >> 4 & 0xf) < RELEASE_CANDIDATE || layout >= PYTHON_LAYOUTS)
		return 0;
	return cpython_layouts[layout].thread_id ? layout : 0;
}

static bool find_from(struct elf_file *elf, const char *name, uint64_t origin, __s32 *out)
{
	uint64_t address;

	return elf_file_find_symbol(elf, name, &address) &&
	       !__builtin_sub_overflow(address, origin, out);
}

enum image_problem cpython_inspect(struct elf_file *elf, struct python_image *out)
{
	uint64_t evaluator, offset, unused;

	if (!elf_file_find_symbol(elf, "_PyEval_EvalFrameDefault", &evaluator))
		return PROBLEM_NONE;
	if (elf_file_find_symbol(elf, "_Py_MergeZeroLocalRefcount", &unused))
		return PROBLEM_PYTHON_FREE_THREADED;

	struct python_image image = { find_layout(elf) };

	if (!image.layout || !elf_file_address_to_offset(elf, evaluator, &offset) ||
	    __builtin_add_overflow(offset, 0, &image.evaluator) ||
	    !find_from(elf, "_PyRuntime", evaluator, &image.runtime) ||
	    !find_from(elf, "PyCode_Type", evaluator, &image.code_type))
		return PROBLEM_PYTHON_VERSION;
	*out = image;
	return PROBLEM_NONE;
}
