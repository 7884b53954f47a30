#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/scope.h"
#include "capture/side_stack.h"

#define SCRIPT(letter)                     \
	{                                  \
		FILE_FIRST_RUNTIME, letter \
	}
#define END(anchor)                    \
	{                              \
		FILE_GROUP_END, anchor \
	}

/* Native frames are digits and script frames letters. Frames 1 and 3 are the evaluator's. */
static const struct user_frame native[] = { { 16, '0' }, { 16, '1' }, { 16, '2' }, { 16, '3' },
					    { 16, '4' }, { 16, 'G' }, { 16, '6' } };
static struct side_span spans[] = { { 0x100, 1 }, { 0x200, 2 }, { 0x300, 3 } };
static struct user_frame anchored[] = { SCRIPT('a'), SCRIPT('b'), END(0x0f0), SCRIPT('c'),
					END(0x200) };
static struct user_frame counted[] = { SCRIPT('a'), END(ANCHOR_NEXT_EVALUATOR),
				       SCRIPT('b'), END(ANCHOR_NEXT_EVALUATOR),
				       SCRIPT('c'), END(ANCHOR_NEXT_EVALUATOR) };

static enum frame_role role_of(void *context, struct user_frame frame)
{
	if (frame.location == 'G')
		return ROLE_STARTS_COROUTINES;
	return frame.location == '1' || frame.location == '3' ? ROLE_EVALUATOR : ROLE_PLAIN;
}

static void expect_items(struct user_frame *items, size_t item_count,
			 enum unwind_outcome side_outcome, size_t native_count,
			 enum unwind_outcome native_outcome, const char *expected,
			 enum unwind_outcome expected_outcome)
{
	const struct side_stack stack = { .spans = { spans, COUNT_OF(spans) },
					  .items = { items, item_count },
					  .outcome = side_outcome };
	const struct native_stack frames = { .frames = native,
					     .count = native_count,
					     .outcome = native_outcome,
					     .role_of = role_of };
	static struct woven_stack woven;
	char text[16] = "";

	side_stack_weave(&stack, &frames, &woven);
	for (size_t i = 0; i < woven.count; i++)
		text[i] = (char)woven.frames[i].location;
	assert_string_equal(text, expected);
	assert_int_equal(woven.outcome, expected_outcome);
}

/* With the first @script_count of the anchored frames. */
static void expect_woven(size_t script_count, enum unwind_outcome side_outcome, size_t native_count,
			 enum unwind_outcome native_outcome, const char *expected,
			 enum unwind_outcome expected_outcome)
{
	expect_items(anchored, 2 * script_count - 1, side_outcome, native_count, native_outcome,
		     expected, expected_outcome);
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

static void test_nothing_follows_script_frames_that_were_cut(void **state)
{
	expect_woven(2, UNWIND_TOO_DEEP, 5, UNWIND_WHOLE, "0ab", UNWIND_TOO_DEEP);
}

static void test_counted_groups_pair_off_with_the_evaluators(void **state)
{
	expect_items(counted, 4, UNWIND_WHOLE, 5, UNWIND_WHOLE, "0a12b34", UNWIND_WHOLE);
}

static void test_an_evaluator_that_has_no_group_yet_is_the_innermost(void **state)
{
	expect_items(counted, 2, UNWIND_WHOLE, 5, UNWIND_WHOLE, "012a34", UNWIND_WHOLE);
}

static void test_a_group_that_has_no_evaluator_yet_is_not_running(void **state)
{
	expect_items(counted, 6, UNWIND_WHOLE, 5, UNWIND_WHOLE, "0b12c34", UNWIND_WHOLE);
	expect_items(counted, 6, UNWIND_WHOLE, 3, UNWIND_WHOLE, "012", UNWIND_UNREADABLE_STACK);
}

/* In @layout, innermost first, 1 is the evaluator, J generated code, and X another file's. */
static void expect_in_layout(struct user_frame *items, size_t item_count, const char *layout,
			     const char *expected)
{
	struct user_frame frames[16];
	struct side_span own[COUNT_OF(frames)];
	struct side_stack stack = { .spans = { own },
				    .items = { items, item_count },
				    .outcome = UNWIND_WHOLE };
	struct native_stack native_stack = { .frames = frames,
					     .outcome = UNWIND_WHOLE,
					     .role_of = role_of };
	static struct woven_stack woven;
	char text[2 * COUNT_OF(frames)] = "";

	for (const char *at = layout; *at; at++) {
		uint64_t file = *at == 'J' ? FILE_JIT : FIRST_HASHED_FILE + (*at == 'X');

		if (file == FIRST_HASHED_FILE)
			own[stack.spans.count++].frame = native_stack.count;
		frames[native_stack.count++] = (struct user_frame){ .file = file, .location = *at };
	}
	side_stack_weave(&stack, &native_stack, &woven);
	for (size_t i = 0; i < woven.count; i++)
		text[i] = (char)woven.frames[i].location;
	assert_string_equal(text, expected);
}

static void expect_under_evaluators(const char *layout, const char *expected)
{
	struct user_frame items[] = { SCRIPT('a'), END(ANCHOR_UNDER_NEXT_EVALUATOR), SCRIPT('b'),
				      END(ANCHOR_UNDER_NEXT_EVALUATOR) };

	expect_in_layout(items, COUNT_OF(items), layout, expected);
}

static void test_what_another_file_called_stands_under_its_code(void **state)
{
	struct user_frame items[] = { SCRIPT('a'), END(ANCHOR_UNDER_OTHER_FILE),
				      SCRIPT('b'), END(ANCHOR_UNDER_OTHER_FILE),
				      SCRIPT('c'), END(ANCHOR_UNDER_NEXT_EVALUATOR) };

	expect_in_layout(items, COUNT_OF(items), "04X04XX21", "0a4X0b4XXc21");
	expect_in_layout(items, COUNT_OF(items), "X4X4J1", "Xab4X4cJ1");
	expect_in_layout(items, COUNT_OF(items), "421", "4abc21");
}

static void test_a_group_may_stand_in_the_code_that_its_evaluator_calls(void **state)
{
	expect_under_evaluators("021421", "0a214b21");
	expect_under_evaluators("1421", "a14b21");
	expect_under_evaluators("0JJ4214J1", "0aJJ4214bJ1");
	expect_under_evaluators("JX42121", "JX4a21b21");
	expect_under_evaluators("J142121", "J14a21b21");
}

static void test_a_coroutine_is_whole_where_it_began(void **state)
{
	expect_woven(3, UNWIND_WHOLE, 7, UNWIND_OUTSIDE_CODE, "0ab12c34G", UNWIND_WHOLE);
}

static void test_a_cut_record_is_refused(void **state)
{
	static const struct side_record record = { .span_count = 1,
						   .item_count = 2,
						   .outcome = UNWIND_WHOLE };
	const size_t size = offsetof(struct side_record, items[3]);
	AUTO(side_stack_release) struct side_stack stack = { 0 };

	for (size_t cut = 0; cut < size; cut++)
		assert_false(side_stack_read(&stack, &record, cut));
	assert_true(side_stack_read(&stack, &record, size));
	assert_int_equal(stack.items.count, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_group_stands_inside_the_frame_that_holds_its_anchor),
		cmocka_unit_test(test_groups_beyond_a_truncated_stack_follow_it),
		cmocka_unit_test(
			test_a_group_with_no_place_in_a_whole_stack_is_left_out_and_marked),
		cmocka_unit_test(test_frames_with_no_anchor_are_left_out),
		cmocka_unit_test(test_nothing_follows_script_frames_that_were_cut),
		cmocka_unit_test(test_counted_groups_pair_off_with_the_evaluators),
		cmocka_unit_test(test_an_evaluator_that_has_no_group_yet_is_the_innermost),
		cmocka_unit_test(test_a_group_that_has_no_evaluator_yet_is_not_running),
		cmocka_unit_test(test_what_another_file_called_stands_under_its_code),
		cmocka_unit_test(test_a_group_may_stand_in_the_code_that_its_evaluator_calls),
		cmocka_unit_test(test_a_coroutine_is_whole_where_it_began),
		cmocka_unit_test(test_a_cut_record_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
