/* The input is a page of V8's heap, which starts with the registers, and also a code record. */
#include "fuzz.h"
#include "unit/v8_walk.h"

enum {
	MOST_STEPS = 8
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(v8_fixture_release) struct v8_fixture fixture;
	AUTO(description_release) struct description description = { 0 };

	v8_fixture_build(&fixture);
	fixture.process.memory.size = V8_FIXTURE_PAGE - FAKE_BASE;
	fake_place(&fixture.process, data, size);

	struct walk *walk = v8_fixture_walk(&fixture, MOST_STEPS);
	struct target target = fake_target(&fixture.process, &fixture.layout);

	for (size_t i = 0; i < walk->sample.user_count; i++)
		fake_describe(walk, v8_walked_frame(walk, i), &description);
	v8_describe(&target, (struct script_frame){ .detail = size % 512 }, cursor_over(data, size),
		    &description);
	return 0;
}

static void write_page(const struct v8_fixture *fixture)
{
	size_t start = V8_FIXTURE_PAGE - FAKE_BASE;

	fuzz_seed(fixture->process.memory.bytes + start, fixture->process.memory.size - start);
}

void fuzz_write_seeds(void)
{
	AUTO(v8_fixture_release) struct v8_fixture fixture;
	/* Backwards: a deoptimisation's position and its inlined call, at the offset 48. */
	const uint8_t relocations[16] = {
		0, 0, 0, 0, 0, 18 << 2 | 3, 0, 0, 0, 18, 48, 17 << 2 | 3
	};
	/* A branch to there, and a table with one safepoint. */
	const uint8_t branch[] = { 0x70, 6 };
	const uint32_t safepoints[] = { 1, 1 | 1 << 4 | 1 << 7, 0, 0, 44 | 1 << 8 | 49 << 16 };
	uint64_t words[2];

	v8_fixture_build(&fixture);
	write_page(&fixture);

	const struct v8_layout *layout = &fixture.layout;
	uint64_t stream = fixture.instructions - layout->stream_start + V8_OBJECT_TAG;

	v8_fixture_walk(&fixture, MOST_STEPS);
	fuzz_seed(fixture.process.codes.items->bytes.bytes,
		  fixture.process.codes.items->bytes.size);

	/* As Maglev's code. */
	memcpy(words, relocations, sizeof(words));
	v8_fixture_set(
		&fixture, stream, 16,
		v8_fixture_object(&fixture, 0, UINT64_C(12) << V8_SMI_SHIFT, words[0], words[1]));
	fake_write(&fixture.process, fixture.instructions + 40, branch, sizeof(branch));
	fake_write(&fixture.process, fixture.instructions + 64, safepoints, sizeof(safepoints));
	v8_fixture_set(&fixture, fixture.code, layout->code_size, 64);
	v8_fixture_set(&fixture, fixture.code, layout->code_flags, layout->baseline_kind + 1);
	write_page(&fixture);

	/* As Sparkplug's, with the bytecode of main(). */
	fake_read(&fixture.process, fixture.main.shared - V8_OBJECT_TAG, words, sizeof(words));
	v8_fixture_set(&fixture, fixture.code, layout->code_data, words[1]);
	v8_fixture_set(&fixture, fixture.outer.shared, V8_SHARED_DATA, fixture.code);
	v8_fixture_set(&fixture, fixture.code, layout->code_flags, layout->baseline_kind);
	write_page(&fixture);
}
