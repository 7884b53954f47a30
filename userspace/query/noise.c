#include "query/noise.h"

#include <math.h>

/* The chance of at most @few successes in @trials, where that is fewer than expected. */
static double lower_tail(uint64_t few, uint64_t trials, double odds)
{
	double k = (double)few, n = (double)trials, sum = 0;
	double term = exp(lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1) + k * log(odds) +
			  (n - k) * log1p(-odds));

	for (uint64_t left = few; term > sum * 1e-9; left--) {
		sum += term;
		term *= (double)left * (1 - odds) / ((double)(trials - left + 1) * odds);
	}
	return sum;
}

/* In proportion to the samples that a like function would get in this window. */
static double exposure(struct noise_side side, bool by_rates)
{
	const struct query_summary *summary = side.summary;
	struct amount known = side.amount.count
				      ? side.amount
				      : (struct amount){ summary->samples, summary->weight };
	bool has_mean = known.count && summary->stream.event_kind != EVENT_WAIT;
	double period = has_mean ? (double)known.weight / (double)known.count
				 : (double)summary->stream.period;

	return (by_rates ? (double)summary->recorded_ms : (double)summary->weight) / period;
}

/* A short wait that was measured is a sample too, so waits are counted in whole periods instead. */
static struct noise_side in_periods(struct noise_side side)
{
	const struct stream *stream = &side.summary->stream;

	if (stream->event_kind == EVENT_WAIT && stream->period) {
		side.amount.count = (side.amount.weight + stream->period / 2) / stream->period;
		side.amount.weight = side.amount.count * stream->period;
	}
	return side;
}

double noise_chance(struct noise_side base, struct noise_side current)
{
	base = in_periods(base);
	current = in_periods(current);

	bool by_rates = query_has_rates(base.summary) && query_has_rates(current.summary);
	double base_exposure = exposure(base, by_rates);
	double odds = base_exposure / (base_exposure + exposure(current, by_rates));

	return noise_chance_of_counts(base.amount.count, current.amount.count, odds);
}

double noise_chance_of_counts(uint64_t base, uint64_t current, double odds)
{
	uint64_t trials = base + current;

	if (!(odds > 0 && odds < 1))
		return 1;
	return fmin(1, 2 * ((double)base < (double)trials * odds
				    ? lower_tail(base, trials, odds)
				    : lower_tail(current, trials, 1 - odds)));
}
