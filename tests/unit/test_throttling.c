#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/scope.h"
#include "sampler/throttling.h"

#define TICK UINT64_C(4000)

static void only_a_gap_that_holds_a_sample_is_a_loss(void **state)
{
	AUTO(throttling_release) struct throttling throttling = { .tick_ns = TICK };

	for (uint64_t tick = 0; tick < 3; tick++) {
		throttling_begin_gap(&throttling, tick * TICK + 1000);
		throttling_end_gap(&throttling, (tick + 1) * TICK);
	}
	throttling_note_sample(&throttling, 500);
	throttling_note_sample(&throttling, TICK + 1001);
	throttling_note_sample(&throttling, 2 * TICK + 500);
	assert_int_equal(throttling.lost_ns, 3000);
}

static void a_cpu_that_goes_idle_in_a_gap_loses_a_tick_at_most(void **state)
{
	AUTO(throttling_release) struct throttling throttling = { .tick_ns = TICK };

	throttling_begin_gap(&throttling, 1000);
	throttling_note_sample(&throttling, 1001);
	throttling_end_gap(&throttling, 1000 * TICK);
	assert_int_equal(throttling.lost_ns, TICK);
}

static void steady_throttling_is_counted_and_left_alone_in_bounded_memory(void **state)
{
	AUTO(throttling_release) struct throttling throttling = { .tick_ns = TICK };

	for (uint64_t tick = 0; tick < 10000; tick++) {
		throttling_begin_gap(&throttling, tick * TICK + 1000);
		assert_true(throttling_is_needless(&throttling));
		throttling_note_sample(&throttling, tick * TICK + 1001);
		assert_int_equal(throttling_is_needless(&throttling), tick == 0);
		throttling_end_gap(&throttling, (tick + 1) * TICK);
		assert_false(throttling_is_needless(&throttling));
	}
	assert_int_equal(throttling.lost_ns, 10000 * 3000);
	assert_true(throttling.gaps.count <= 1024);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_a_gap_that_holds_a_sample_is_a_loss),
		cmocka_unit_test(a_cpu_that_goes_idle_in_a_gap_loses_a_tick_at_most),
		cmocka_unit_test(steady_throttling_is_counted_and_left_alone_in_bounded_memory),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
