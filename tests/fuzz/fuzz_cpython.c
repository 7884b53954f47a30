/* The input is a CPython process's memory, and also a code record and a helper's description. */
#include "fuzz.h"
#include "runtimes/naming/frame_cache.h"
#include "unit/cpython_fixture.h"
#include "unit/fake_walk.h"

#include "runtimes/cpython/steps.h"

enum {
	DESCRIBED_ITEMS = 16
};

static void take_description(struct cursor bytes)
{
	AUTO(profile_release) struct profile *profile = profile_create();
	struct frame_cache cache = { 0 };

	frame_cache_reset(&cache, profile);
	frame_cache_name(&cache, runtime_by_id(RUNTIME_ID(cpython)),
			 frame_cache_add(&cache, 1, (struct user_frame){ 0 }), bytes);
	frame_cache_reset(&cache, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(cpython_fixture_release) struct cpython_fixture fixture;
	AUTO(description_release) struct description description = { 0 };

	cpython_fixture_build(&fixture, "");
	fixture.process.memory.size = 0;
	fake_place(&fixture.process, data, size);

	struct walk *walk = fake_walk_begin(&fixture.process, RUNTIME_ID(cpython), &fixture.file,
					    sizeof(fixture.file));
	struct target target = fake_target(&fixture.process, &fixture.file);

	walk->thread_pointer = CPYTHON_FIXTURE_THREAD_POINTER;
	fake_walk_side_stack(walk, cpython_step);
	for (size_t i = 0; i < walk->side.item_count && i < DESCRIBED_ITEMS; i++) {
		if (script_frame_runtime(walk->side.items[i].frame))
			fake_describe(walk, walk->side.items[i].frame, &description);
	}
	cpython_describe(&target, (struct script_frame){ .detail = size % 512 },
			 cursor_over(data, size), &description);
	take_description(cursor_over(data, size));
	return 0;
}

void fuzz_write_seeds(void)
{
	AUTO(cpython_fixture_release) struct cpython_fixture fixture;
	const struct python_code code = {
		.line_table_address = FAKE_BASE,
		.line_table_size = 2 * PYTHON_LINE_TABLE_BYTES,
		.name = { .size = 4, .width = 2, .words = { 0x8a080041 } },
		.file = { .size = 1, .width = 1, .words = { 'a' } },
		.line_table = { 0x41f000e80080 }
	};

	cpython_fixture_build(&fixture, "inner");
	fuzz_seed(fixture.process.memory.bytes, fixture.process.memory.size);
	fuzz_seed(&code, sizeof(code));
	fuzz_seed("\1\0\0\0name\0path", 14);
}
