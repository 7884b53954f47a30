/* What the doctor makes of causes that are hard to stage. tests/e2e has the others. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "cli/doctor/doctor_advice.h"

static uint32_t call(struct profile *profile, uint32_t parent, const char *path,
		     struct profile_image image, const char *name)
{
	image.path = profile_add_string(profile, path);

	struct profile_function function = { 0, profile_add_image(profile, image) };

	function.name = profile_add_string(profile, name);

	struct profile_frame frame = { profile_add_function(profile, function) };

	return profile_add_stack(
		profile, (struct profile_stack){ parent, profile_add_frame(profile, frame) });
}

static void add(struct query_result *result, const char *comm, uint32_t stack, uint64_t count)
{
	struct profile_thread thread = { .comm = profile_add_string(result->profile, comm) };
	struct sample sample = { .count = count, .stack = stack };

	sample.thread = profile_add_thread(result->profile, thread);
	array_push(&result->samples, sample);
}

static struct advice first_advice(const struct program *program)
{
	assert_true(program->findings.count);
	return advice_for_finding(program, program->findings.items);
}

static void an_unsupported_python_is_explained_though_its_stacks_are_whole(void **state)
{
	AUTO(query_result_release) struct query_result result = { .profile = profile_create() };

	for (uint32_t i = 0; i < 2; i++) {
		struct profile_image image = { .problem = i ? PROBLEM_RUNTIME_BUILD
							    : PROBLEM_RUNTIME_VERSION };
		uint32_t stack = call(result.profile, ROOT_WHOLE, "/python", image, "Py_RunMain");

		stack = call(result.profile, stack, "/libc.so", (struct profile_image){ 0 },
			     "read");
		add(&result, i ? "free" : "old", stack, 20 - i);
	}

	AUTO(programs_release) program_list programs = programs_examine(&result);

	assert_int_equal(programs.count, 2);
	assert_non_null(strstr(first_advice(&programs.items[0]).cause, "version of CPython"));
	assert_non_null(strstr(first_advice(&programs.items[1]).cause, "free-threaded"));
}

static void the_jit_code_of_all_processes_of_a_runtime_is_one_finding(void **state)
{
	AUTO(query_result_release) struct query_result result = { .profile = profile_create() };
	uint32_t host = call(result.profile, ROOT_WHOLE, "/opt/libcoreclr.so",
			     (struct profile_image){ 0 }, "coreclr_execute_assembly");

	for (uint64_t process = 1; process <= 2; process++) {
		struct profile_image image = { process, .kind = IMAGE_JIT };
		const char *path = process == 1 ? "[JIT] tid 1" : "[JIT] tid 2";

		add(&result, "shop", call(result.profile, host, path, image, NULL), 10);
	}

	AUTO(programs_release) program_list programs = programs_examine(&result);

	assert_int_equal(programs.items[0].findings.count, 1);
	assert_int_equal(programs.items[0].findings.items[0].samples, 20);
	assert_non_null(strstr(first_advice(programs.items).command, "DOTNET_PerfMapEnabled=3"));
}

static void a_files_problem_is_blamed_only_for_what_it_causes(void **state)
{
	AUTO(query_result_release) struct query_result result = { .profile = profile_create() };
	struct profile_image image = { .problem = PROBLEM_TABLE_LIMIT };

	add(&result, "a", call(result.profile, ROOT_NO_TABLE, "/big", image, "f"), 3);
	add(&result, "b", call(result.profile, ROOT_TOO_DEEP, "/big", image, "f"), 2);
	add(&result, "c", call(result.profile, ROOT_WHOLE, "/big", image, NULL), 1);

	AUTO(programs_release) program_list programs = programs_examine(&result);

	assert_non_null(strstr(first_advice(&programs.items[0]).remedy, "--table-memory"));
	assert_non_null(strstr(first_advice(&programs.items[1]).cause, "deeper"));
	assert_non_null(strstr(first_advice(&programs.items[2]).cause, "stripped"));
}

/* A newer agent may have stored values that this reader does not know. */
static void whatever_a_store_holds_gets_a_cause_and_a_remedy(void **state)
{
	for (uint32_t root = 0; root < STACK_ROOTS; root++) {
		for (uint32_t problem = 0; problem <= IMAGE_PROBLEMS; problem++) {
			struct finding finding = { root ? FLAW_TRUNCATED : FLAW_UNNAMED, root,
						   .problem = problem };
			struct advice advice = advice_for_finding(&(struct program){ 0 }, &finding);

			assert_non_null(advice.cause);
			assert_non_null(advice.remedy);
		}
	}
	for (int counter = 0; counter < FIRST_OTHER_COUNTER; counter++)
		assert_true(!counter_name(counter) || advice_for_counter(counter).remedy);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_unsupported_python_is_explained_though_its_stacks_are_whole),
		cmocka_unit_test(the_jit_code_of_all_processes_of_a_runtime_is_one_finding),
		cmocka_unit_test(a_files_problem_is_blamed_only_for_what_it_causes),
		cmocka_unit_test(whatever_a_store_holds_gets_a_cause_and_a_remedy),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
