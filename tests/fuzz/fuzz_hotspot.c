/* The input is a thread's registers and a JVM's layout, and then all of that JVM's memory. */
#include "base/scope.h"
#include "fuzz.h"
#include "unit/hotspot_fixture.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(fake_jvm_release) struct fake_jvm jvm = { 0 };
	struct cursor in = cursor_over(data, size);
	struct hotspot_layout attached;

	if (!cursor_read(&in, &jvm.thread, sizeof(jvm.thread)))
		return 0;
	fake_place(&jvm.process, in.at, in.left);
	hotspot_names_all_fields(in);
	fake_jvm_attach(&jvm, &attached);
	fake_jvm_walk(&jvm);
	free(fake_jvm_describe());
	return 0;
}

void fuzz_write_seeds(void)
{
	AUTO(fake_jvm_release) struct fake_jvm jvm;

	fake_jvm_build(&jvm);

	const uint64_t places[] = { jvm.total_code + TOTAL_LOOP_END,
				    jvm.total_code + TOTAL_SUBTRACT, jvm.stub_code + 20,
				    jvm.thread.layout.method_entries.start };

	for (size_t i = 0; i < COUNT_OF(places); i++) {
		AUTO(buffer_release) struct buffer seed = { 0 };

		jvm.thread.registers[REGISTER_PC] = places[i];
		buffer_append(&seed, &jvm.thread, sizeof(jvm.thread));
		buffer_append(&seed, jvm.process.memory.bytes, jvm.process.memory.size);
		fuzz_seed(seed.bytes, seed.size);
	}
}
