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
static double exposure(struct noise_side side, bool by_cores)
{
	const struct query_summary *summary = side.summary;
	struct amount known = side.amount.count
				      ? side.amount
				      : (struct amount){ summary->samples, summary->weight };
	double period = known.count ? (double)known.weight / (double)known.count
				    : (double)summary->stream.period;

	return (by_cores ? (double)summary->recorded_ms : (double)summary->weight) / period;
}

double noise_chance(struct noise_side base, struct noise_side current)
{
	bool by_cores = query_has_cores(base.summary) && query_has_cores(current.summary);
	double base_exposure = exposure(base, by_cores);
	double odds = base_exposure / (base_exposure + exposure(current, by_cores));
	uint64_t trials = base.amount.count + current.amount.count;

	if (!(odds > 0 && odds < 1))
		return 1;
	return fmin(1, 2 * ((double)base.amount.count < (double)trials * odds
				    ? lower_tail(base.amount.count, trials, odds)
				    : lower_tail(current.amount.count, trials, 1 - odds)));
}
