#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/scope.h"
#include "hotspot_fixture.h"
#include "runtimes/hotspot/names.h"

#define MAIN "long Shop.main(int):11;"
#define TOTAL(line) "long Shop.total(int):" #line ";"
#define IN_PRICE "long Shop.price(int):31;" TOTAL(20) MAIN
/* The step declines once the walk is back in native code. */
#define REACHES_NATIVE_CODE UNWIND_OUTCOMES

#define JVM(name)                                    \
	AUTO(fake_jvm_release) struct fake_jvm name; \
	fake_jvm_build(&(name))

static void expect_names(const char *expected)
{
	AUTO(memory_release) char *names = fake_jvm_describe();

	assert_string_equal(names, expected);
}

static void expect_stack(struct fake_jvm *jvm, const char *expected)
{
	assert_int_equal(fake_jvm_walk(jvm), REACHES_NATIVE_CODE);
	expect_names(expected);
}

static void write_byte(struct fake_jvm *jvm, uint64_t address, uint8_t value)
{
	fake_write(&jvm->process, address, &value, sizeof(value));
}

static void test_each_instruction_of_a_method_has_the_same_caller(void **state)
{
	static const struct {
		uint64_t offset, depth;
		const char *names;
	} places[] = {
		{ 0, 8, TOTAL(0) MAIN },
		{ TOTAL_PUSH, 8, TOTAL(0) MAIN },
		{ TOTAL_SUBTRACT, 16, TOTAL(0) MAIN },
		{ TOTAL_LOOP, TOTAL_FRAME_BYTES, IN_PRICE },
		{ TOTAL_LOOP_END, TOTAL_FRAME_BYTES, IN_PRICE },
		{ TOTAL_LOOP_END + 2, TOTAL_FRAME_BYTES, TOTAL(21) MAIN },
		{ TOTAL_CALL_END, TOTAL_FRAME_BYTES, TOTAL(21) MAIN },
		{ TOTAL_POP, 16, TOTAL(0) MAIN },
		{ TOTAL_POLL, 8, TOTAL(0) MAIN },
		{ TOTAL_POLL + 7, 8, TOTAL(0) MAIN },
		{ TOTAL_RETURN, 8, TOTAL(0) MAIN },
	};
	JVM(jvm);

	for (size_t i = 0; i < COUNT_OF(places); i++) {
		jvm.thread.registers[REGISTER_PC] = jvm.total_code + places[i].offset;
		jvm.thread.registers[REGISTER_SP] = jvm.main_sp - places[i].depth;
		jvm.thread.registers[REGISTER_FP] = places[i].depth == 8 ? jvm.main_fp : 0xbad;
		expect_stack(&jvm, places[i].names);
	}
}

static void test_a_deoptimised_frame_is_where_it_was(void **state)
{
	JVM(jvm);

	jvm.thread.is_at_call = true;
	jvm.thread.registers[REGISTER_PC] = jvm.total_code + TOTAL_DEOPT_HANDLER;
	fake_write_u64(&jvm.process, jvm.thread.registers[REGISTER_SP] + TOTAL_ORIGINAL_PC,
		       jvm.total_code + TOTAL_CALL_END);
	expect_stack(&jvm, TOTAL(21) MAIN);
}

static void test_a_stub_returns_only_to_a_call_of_itself(void **state)
{
	JVM(jvm);
	uint64_t slot = jvm.thread.registers[REGISTER_SP] - ARCH_WORD;

	jvm.thread.registers[REGISTER_PC] = jvm.stub_code + 20;
	jvm.thread.registers[REGISTER_SP] = slot - 24;
	fake_write_u64(&jvm.process, slot - 16, jvm.total_code + TOTAL_LOOP);
	assert_int_equal(fake_jvm_walk(&jvm), UNWIND_UNSUPPORTED_RULE);
	expect_names("StubRoutines:0;");
	fake_write_u64(&jvm.process, slot, jvm.total_code + TOTAL_CALL_END);
	expect_stack(&jvm, "StubRoutines:0;" TOTAL(21) MAIN);
}

static void test_a_method_that_is_being_entered_skips_no_compiled_caller(void **state)
{
	JVM(jvm);
	uint64_t *registers = jvm.thread.registers;

	registers[REGISTER_PC] = jvm.thread.layout.method_entries.start + 32;
	registers[REGISTER_AX] = jvm.total_code + TOTAL_CALL_END;
	registers[REGISTER_R13] = registers[REGISTER_SP];
	registers[REGISTER_SP] -= 40;
	registers[REGISTER_FP] = jvm.main_fp;
	expect_stack(&jvm, TOTAL(21) MAIN);
}

static void test_reused_memory_gives_no_name(void **state)
{
	JVM(jvm);

	expect_stack(&jvm, IN_PRICE);
	write_byte(&jvm, jvm.total_is_used, false);
	expect_names("?;" MAIN);
	write_byte(&jvm, jvm.total_is_used, true);
	write_byte(&jvm, jvm.total_compile_id, 42);
	expect_names("?;" MAIN);
	write_byte(&jvm, jvm.class_name_hash, 78);
	expect_names("?;?;");
}

static void test_a_scope_that_calls_itself_gives_no_name(void **state)
{
	JVM(jvm);

	write_byte(&jvm, jvm.total_scopes + 1, 4);
	expect_stack(&jvm, "?;" MAIN);
}

static void test_a_frame_that_calls_itself_ends_the_walk(void **state)
{
	JVM(jvm);
	const uint64_t link[] = { jvm.main_fp, jvm.thread.layout.interpreter.start + 100 };

	fake_write(&jvm.process, jvm.main_fp, link, sizeof(link));
	assert_int_equal(fake_jvm_walk(&jvm), UNWIND_BAD_FRAME_POINTER);
	expect_names(IN_PRICE);
}

static void test_a_method_never_returns_to_native_code(void **state)
{
	JVM(jvm);

	fake_write_u64(&jvm.process, jvm.main_sp - ARCH_WORD, 0x7f0000002000);
	assert_int_equal(fake_jvm_walk(&jvm), UNWIND_OUTSIDE_CODE);
}

static void test_a_jvm_that_is_starting_is_asked_again(void **state)
{
	JVM(jvm);
	struct hotspot_layout layout;

	write_byte(&jvm, jvm.thread_count, 1);
	assert_int_equal(fake_jvm_attach(&jvm, &layout), ATTACH_LATER);
}

static void test_a_jvm_that_lacks_a_field_is_left_alone(void **state)
{
	JVM(jvm);
	struct hotspot_layout layout;
	char *name = memmem(jvm.process.memory.bytes, jvm.process.memory.size, "_compile_id", 11);

	name[1] = 'k';
	assert_int_equal(fake_jvm_attach(&jvm, &layout), ATTACH_NEVER);
}

static void test_garbage_in_any_word_is_survived(void **state)
{
	JVM(jvm);
	struct buffer *memory = &jvm.process.memory;
	size_t changed = 0;

	for (size_t at = 0; at < memory->size; at += ARCH_WORD) {
		const uint64_t garbage[] = { UINT64_MAX, FAKE_BASE + at };
		struct hotspot_layout layout;
		uint64_t old;

		memcpy(&old, memory->bytes + at, sizeof(old));
		for (size_t i = 0; old && i < COUNT_OF(garbage); i++) {
			fake_write_u64(&jvm.process, FAKE_BASE + at, garbage[i]);
			fake_jvm_attach(&jvm, &layout);
			assert_int_not_equal(fake_jvm_walk(&jvm), UNWIND_TOO_DEEP);

			AUTO(memory_release) char *names = fake_jvm_describe();

			changed += strcmp(names, IN_PRICE) != 0;
		}
		fake_write_u64(&jvm.process, FAKE_BASE + at, old);
	}
	assert_true(changed > 50);
}

static struct cursor text_of(const char *text)
{
	return cursor_over(text, strlen(text));
}

static void test_names_are_spelled_as_in_the_perf_map(void **state)
{
	static const struct {
		const char *class, *descriptor, *expected;
	} cases[] = {
		{ "a/b/C$D", "([[La/E;ZB)[J", "long[] a.b.C$D.f(a.E[][], boolean, byte)" },
		{ "C$$Lambda$14+0x0000000800c01200", "()V", "void C$$Lambda.f()" },
		{ "C$$Lambda+0x00007f12a4001200", "()V", "void C$$Lambda.f()" },
		{ "C$$Lambda$3", "()V", "void C$$Lambda.f()" },
		{ "LambdaForm$MH+0x800000400", "()V", "void LambdaForm$MH.f()" },
		{ "C$1", "()V", "void C$1.f()" },
		{ "\xc3\xa9\xed\xa1\x82\xed\xbe\xb7\xc0\x80", "()V", "void é𠮷\ufffd.f()" },
		{ "C", "(La/E)V", NULL },
		{ "C", "(I", NULL },
		{ "C", "()", NULL },
		{ "C", "()VV", NULL },
		{ "C", "", NULL },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO(buffer_release) struct buffer name = { 0 };
		const struct java_method method = { .class = text_of(cases[i].class),
						    .name = text_of("f"),
						    .descriptor = text_of(cases[i].descriptor) };

		assert_int_equal(java_method_name(&method, &name), cases[i].expected != NULL);
		if (cases[i].expected)
			assert_string_equal(name.bytes, cases[i].expected);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_instruction_of_a_method_has_the_same_caller),
		cmocka_unit_test(test_a_deoptimised_frame_is_where_it_was),
		cmocka_unit_test(test_a_stub_returns_only_to_a_call_of_itself),
		cmocka_unit_test(test_a_method_that_is_being_entered_skips_no_compiled_caller),
		cmocka_unit_test(test_reused_memory_gives_no_name),
		cmocka_unit_test(test_a_scope_that_calls_itself_gives_no_name),
		cmocka_unit_test(test_a_frame_that_calls_itself_ends_the_walk),
		cmocka_unit_test(test_a_method_never_returns_to_native_code),
		cmocka_unit_test(test_a_jvm_that_is_starting_is_asked_again),
		cmocka_unit_test(test_a_jvm_that_lacks_a_field_is_left_alone),
		cmocka_unit_test(test_garbage_in_any_word_is_survived),
		cmocka_unit_test(test_names_are_spelled_as_in_the_perf_map),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
