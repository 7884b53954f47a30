#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include "base/scope.h"
#include "images/arena.h"

#include <cmocka.h>

enum {
	SIZE = 200
};

static void a_run_that_does_not_fit_is_refused(void **state)
{
	AUTO(arena_release) struct arena arena = { .size = SIZE };
	uint32_t start;

	assert_false(arena_take(&arena, SIZE + 1, &start));
	assert_false(arena_take(&arena, UINT32_MAX, &start));
	assert_true(arena_take(&arena, SIZE, &start));
	assert_false(arena_take(&arena, 1, &start));
	arena_give_back(&arena, 1);
	assert_int_equal(arena_room(&arena), 0);
}

/* The model has a '.' for each free place, a '[' where a run starts, and a '-' for the rest. */
static void each_run_takes_the_lowest_gap_that_holds_it(void **state)
{
	AUTO(arena_release) struct arena arena = { .size = SIZE };
	char model[SIZE + 1] = "";
	uint32_t room = SIZE;
	unsigned seed = 1;

	memset(model, '.', SIZE);
	for (int step = 0; step < 20000; step++) {
		uint32_t size = 1 + rand_r(&seed) % 30, start;
		char *run = strchr(model + rand_r(&seed) % SIZE, '['), wanted[32] = "";
		char *gap = strstr(model, memset(wanted, '.', size));

		if (run && rand_r(&seed) % 2) {
			size = 1 + strspn(run + 1, "-");
			arena_give_back(&arena, run - model);
			memset(run, '.', size);
			room += size;
		} else if (gap) {
			assert_true(arena_take(&arena, size, &start));
			assert_int_equal(start, gap - model);
			*(char *)memset(gap, '-', size) = '[';
			room -= size;
		} else {
			assert_false(arena_take(&arena, size, &start));
		}
		assert_int_equal(arena_room(&arena), room);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_run_that_does_not_fit_is_refused),
		cmocka_unit_test(each_run_takes_the_lowest_gap_that_holds_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
