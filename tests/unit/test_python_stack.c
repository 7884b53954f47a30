#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/scope.h"
#include "runtimes/cpython/python_stack.h"

/* Native frames are digits and Python frames letters. Frames 1 and 3 are the evaluator's. */
static const struct user_frame native[] = {
	{ 16, '0' }, { 16, '1' }, { 16, '2' }, { 16, '3' }, { 16, '4' }
};
static struct python_span spans[] = { { 0x100, 1 }, { 0x200, 2 }, { 0x300, 3 } };
static struct python_frame frames[] = { { 'a' }, { 'b', 0x0f0 }, { 'c', 0x200 } };

static void expect_woven(size_t python_count, enum unwind_outcome python_outcome,
			 size_t native_count, enum unwind_outcome native_outcome,
			 const char *expected, enum unwind_outcome expected_outcome)
{
	const struct python_stack stack = { { spans, COUNT_OF(spans) },
					    { frames, python_count },
					    python_outcome };
	static struct woven_stack woven;
	char text[16] = "";

	python_stack_weave(&stack, native, native_count, native_outcome, &woven);
	for (size_t i = 0; i < woven.count; i++)
		text[i] = (char)woven.frames[i].location;
	assert_string_equal(text, expected);
	assert_int_equal(woven.outcome, expected_outcome);
}

static void test_each_group_stands_inside_the_frame_that_holds_its_anchor(void **state)
{
	expect_woven(3, UNWIND_WHOLE, 5, UNWIND_WHOLE, "0ab12c34", UNWIND_WHOLE);
}

static void test_groups_beyond_a_truncated_stack_follow_it(void **state)
{
	expect_woven(3, UNWIND_WHOLE, 2, UNWIND_NO_TABLE, "0ab1c", UNWIND_NO_TABLE);
}

static void test_a_group_with_no_place_in_a_whole_stack_is_left_out_and_marked(void **state)
{
	expect_woven(3, UNWIND_WHOLE, 3, UNWIND_WHOLE, "0ab12", UNWIND_UNREADABLE_STACK);
}

static void test_frames_with_no_anchor_are_left_out(void **state)
{
	expect_woven(1, UNWIND_UNREADABLE_STACK, 5, UNWIND_WHOLE, "01234", UNWIND_UNREADABLE_STACK);
}

static void test_nothing_follows_python_frames_that_were_cut(void **state)
{
	expect_woven(2, UNWIND_TOO_DEEP, 5, UNWIND_WHOLE, "0ab", UNWIND_TOO_DEEP);
}

static void test_a_cut_record_is_refused(void **state)
{
	static const struct python_record record = { .span_count = 1,
						     .frame_count = 2,
						     .outcome = UNWIND_WHOLE };
	const size_t size = offsetof(struct python_record, items[3]);
	AUTO(python_stack_release) struct python_stack stack = { 0 };

	for (size_t cut = 0; cut < size; cut++)
		assert_false(python_stack_read(&stack, &record, cut));
	assert_true(python_stack_read(&stack, &record, size));
	assert_int_equal(stack.frames.count, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_group_stands_inside_the_frame_that_holds_its_anchor),
		cmocka_unit_test(test_groups_beyond_a_truncated_stack_follow_it),
		cmocka_unit_test(
			test_a_group_with_no_place_in_a_whole_stack_is_left_out_and_marked),
		cmocka_unit_test(test_frames_with_no_anchor_are_left_out),
		cmocka_unit_test(test_nothing_follows_python_frames_that_were_cut),
		cmocka_unit_test(test_a_cut_record_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
