#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>

#include "base/clock.h"
#include "query/noise.h"

enum {
	FUNCTIONS = 5000,
	SLOWED = 40,
	ROUNDS = 30,
};

struct recording {
	int seconds, hertz;
};

static double chance(struct recording before, uint64_t base, struct recording after,
		     uint64_t current)
{
	struct query_summary summaries[2] = {
		{ .recorded_ms = before.seconds * MS_PER_SECOND,
		  .stream.period = NS_PER_SECOND / before.hertz },
		{ .recorded_ms = after.seconds * MS_PER_SECOND,
		  .stream.period = NS_PER_SECOND / after.hertz },
	};

	return noise_chance(
		(struct noise_side){ &summaries[0], { base, base * summaries[0].stream.period } },
		(struct noise_side){ &summaries[1],
				     { current, current * summaries[1].stream.period } });
}

static void test_chances_are_those_of_tossed_coins(void **state)
{
	const struct recording minute = { 60, 50 };

	assert_float_equal(chance(minute, 0, minute, 10), 2.0 / 1024, 1e-9);
	assert_float_equal(chance(minute, 8, minute, 2), 2 * (1 + 10 + 45) / 1024.0, 1e-7);
	assert_float_equal(chance(minute, 5, minute, 5), 1, 1e-9);
	/* Two standard deviations, at the size of a day. */
	assert_float_equal(chance(minute, 49990000, minute, 50010000), 0.0455, 1e-3);
	assert_true(chance(minute, 1000, minute, 50000000) < 1e-300);
	assert_float_equal(chance((struct recording){ 0, 50 }, 0, minute, 10), 1, 1e-9);
}

/* The samples of a function of this rank, among functions that share two cores by Zipf's law. */
static uint64_t draw(struct recording recording, int rank, double slowdown)
{
	double mean = slowdown * 2 / 9.1 / rank * recording.seconds * recording.hertz;
	uint64_t count = 0;

	while ((mean += log(1 - drand48())) > 0)
		count++;
	return count;
}

static void test_only_the_slowed_function_stands_out(void **state)
{
	static const struct recording pairs[][2] = {
		{ { 600, 49 }, { 600, 49 } },
		{ { 1800, 49 }, { 600, 49 } },
		{ { 600, 99 }, { 900, 49 } },
	};
	int false_alarms = 0;

	srand48(1);
	for (int round = 0; round < ROUNDS; round++) {
		const struct recording *pair = pairs[round % 3];

		for (int rank = 1; rank <= FUNCTIONS; rank++) {
			uint64_t base = draw(pair[0], rank, 1);
			uint64_t current = draw(pair[1], rank, rank == SLOWED ? 2 : 1);
			bool found = noise_is_significant(chance(pair[0], base, pair[1], current),
							  FUNCTIONS);

			if (rank == SLOWED)
				assert_true(found);
			else
				false_alarms += found;
		}
	}
	assert_int_equal(false_alarms, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_chances_are_those_of_tossed_coins),
		cmocka_unit_test(test_only_the_slowed_function_stands_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
