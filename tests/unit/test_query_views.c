/* Call trees, series and comparisons, on real stores. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "query/calls.h"
#include "query/comparison.h"
#include "query/series.h"
#include "scene.h"

/* As "name total(children) ". */
static void describe_children(FILE *out, const struct calls *calls, uint32_t node)
{
	for (uint32_t child = call_tree_node(&calls->tree, node)->first_child; child;) {
		const struct call_node *entry = call_tree_node(&calls->tree, child);
		uint32_t key = call_tree_edge(&calls->tree, child).key;

		if (key == CALL_TRUNCATED || key == CALL_CUT)
			fputs(key == CALL_TRUNCATED ? "..." : "more", out);
		else
			fputs(grouping_value(calls->grouping, (struct group){ 0, key }, 0), out);
		fprintf(out, " %lu(", entry->amount.count);
		describe_children(out, calls, child);
		fputc(')', out);
		child = entry->next_sibling;
	}
}

static void assert_calls(struct scene *scene, const char *pattern, enum call_direction direction,
			 size_t depth, const char *expected)
{
	AUTO(calls_release) struct calls calls = { 0 };
	char text[256] = "";
	FILE *out = fmemopen(text, sizeof(text), "w");

	assert_null(calls_build(&scene->query, pattern, direction, depth, &calls));
	describe_children(out, &calls, CALL_ROOT);
	fclose(out);
	assert_string_equal(text, expected);
}

static void test_call_trees_count_a_sample_at_its_outermost_call(void **state)
{
	struct scene *scene = *state;

	scene_add(scene, 0, "a;main;load;walk;walk;hash", 5);
	scene_add(scene, 0, "a;main;walk", 3);
	scene_save(scene, "store");
	scene_add(scene, 1, "b;main;load;walk;hash", 2);
	scene_add(scene, 1, "b;...;walk;hash", 1);
	scene_add(scene, 1, "b;main;run (job.py)", 4);
	scene_save(scene, "store");
	scene_open(scene, "store");
	assert_calls(scene, "walk", CALLERS, 9, "walk 11(load 7(main 7())main 3()... 1())");
	assert_calls(scene, "walk", CALLEES, 9, "walk 11(walk 5(hash 5())hash 3())");
	assert_calls(scene, "walk", CALLEES, 1, "walk 11(walk 5(more 5())hash 3())");
	assert_calls(scene, "[hl]*", CALLEES, 1, "hash 8()load 7(walk 7(more 7()))");
	assert_calls(scene, "run", CALLERS, 9, "run (job.py) 4(main 4())");
	assert_calls(scene, "wal", CALLERS, 9, "");
}

static struct grouping *group_by(const char *text, bool across_builds)
{
	struct keys keys = { .across_builds = across_builds };

	assert_null(keys_parse(text, &keys));
	keys_add_companions(&keys);
	return grouping_create(&keys);
}

static void test_a_spike_is_put_down_to_what_grew_and_not_to_the_busiest(void **state)
{
	struct scene *scene = *state;
	AUTO(grouping_release) struct grouping *grouping = group_by("comm", false);
	AUTO(series_release) struct series series = { 0 };
	struct spike spike;

	for (int second = 0; second < 100; second++) {
		scene_add(scene, second, "database;main", second >= 20 && second < 35 ? 0 : 100);
		scene_add(scene, second, "backup;main", second >= 60 && second < 80 ? second : 0);
	}
	scene_record(scene, 0, 20, 0);
	scene_record(scene, 35, 100, 0);
	scene_save(scene, "store");
	scene_open(scene, "store");
	assert_null(series_build(&scene->query, grouping, 10000, &series));
	assert_int_equal(series.steps.count, 10);
	assert_int_equal(series.steps.items[2].recorded_ms, 0);
	assert_int_equal(series.steps.items[3].recorded_ms, 5000);
	assert_float_equal(
		series_cores(&series.steps.items[3], series.steps.items[3].amount.weight), 1, 1e-6);
	assert_int_equal(series_peak(&series), 7);
	assert_true(series_find_spike(&series, &spike));
	assert_int_equal(spike.first, 6);
	assert_int_equal(spike.last, 7);
	assert_string_equal(grouping_value(grouping, spike.culprit, 0), "backup");
	assert_float_equal(spike.culprit_cores, 0.695, 1e-6);

	series_release(&series);
	scene->query.window = scene_window(3, 60);
	assert_null(series_build(&scene->query, grouping, 0, &series));
	assert_int_equal(series.step_ms, 1000);
	assert_false(series_find_spike(&series, &spike));
}

static struct comparison compare(struct scene *scene, struct grouping *grouping,
				 struct window before, struct window after)
{
	AUTO(table_release) struct table base = { 0 };
	AUTO(table_release) struct table current = { 0 };

	scene->query.window = before;
	assert_null(table_build(&scene->query, grouping, MEASURE_SELF, &base));
	scene->query.window = after;
	assert_null(table_build(&scene->query, grouping, MEASURE_SELF, &current));
	return comparison_create(&base, &current, grouping, MEASURE_SELF);
}

static void test_builds_are_compared_by_name_and_in_cores(void **state)
{
	struct scene *scene = *state;
	AUTO(grouping_release) struct grouping *grouping = group_by("function", true);

	scene_add(scene, 0, "a;parse", 200);
	scene_add(scene, 0, "a;render", 400);
	scene_add(scene, 0, "a;?", 100);
	scene_record(scene, 0, 10, 0);
	scene_save(scene, "store");
	/* For twice as long, and with every function at another address. */
	scene_add(scene, 10, "a;main;parse", 800);
	scene_add(scene, 10, "a;main;render", 830);
	scene_add(scene, 10, "a;main;?", 200);
	scene_record(scene, 10, 30, 0);
	scene_save(scene, "store");
	scene_open(scene, "store");

	AUTO(comparison_release)
	struct comparison found =
		compare(scene, grouping, scene_window(0, 10), scene_window(10, 99));
	AUTO(comparison_release)
	struct comparison unknown =
		compare(scene, grouping, scene_window(-9, 0), scene_window(0, 10));

	assert_int_equal(found.changes.count, 3);
	assert_int_equal(found.significant_count, 1);
	assert_string_equal(grouping_value(grouping, found.changes.items[0].group, 0), "parse");
	assert_float_equal(found.changes.items[0].difference, 0.2, 1e-6);
	assert_string_equal(grouping_value(grouping, found.changes.items[2].group, 0),
			    "[unnamed in app]");
	assert_int_equal(unknown.changes.count, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(test_call_trees_count_a_sample_at_its_outermost_call),
		SCENE_TEST(test_a_spike_is_put_down_to_what_grew_and_not_to_the_busiest),
		SCENE_TEST(test_builds_are_compared_by_name_and_in_cores),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
