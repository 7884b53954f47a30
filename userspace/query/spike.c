/* Finds when a series rose to its peak, and which group it was. */
#include <math.h>

#include "base/clock.h"
#include "query/series.h"

/* A peak stands out if it is this many times the usual level, and this many deviations above. */
#define LEAST_RATIO 1.5
#define LEAST_DEVIATIONS 5

struct gain {
	struct group group;
	double cores;
};

static double level(const struct series *series, size_t index)
{
	const struct series_step *step = &series->steps.items[index];

	return series_cores(step, step->amount.weight);
}

/* In a sliver of a step, one sample is many cores. */
static bool is_sliver(const struct series *series, size_t index)
{
	return series->steps.items[index].recorded_ms * 4 < series->step_ms;
}

size_t series_peak(const struct series *series)
{
	size_t peak = series->parts.items[0].step;

	for (size_t i = peak + 1; i < series->steps.count; i++) {
		if (series->steps.items[i].amount.count &&
		    (COMPARE(is_sliver(series, peak), is_sliver(series, i))
			     ?: COMPARE(level(series, i), level(series, peak))) > 0)
			peak = i;
	}
	return peak;
}

static int ascending(const void *left, const void *right)
{
	return COMPARE(*(const double *)left, *(const double *)right);
}

/* The lower quartile, which a spike that fills most of the window does not lift. */
static double usual_level(const struct series *series)
{
	AUTO(array_release) ARRAY(double) levels = { 0 };

	for (size_t i = 0; i < series->steps.count; i++) {
		if (!is_sliver(series, i))
			array_push(&levels, level(series, i));
	}
	array_sort(&levels, ascending);
	return levels.count ? levels.items[(levels.count - 1) / 4] : INFINITY;
}

static void find_culprit(const struct series *series, struct spike *spike)
{
	AUTO(intern_release) struct intern gains = INTERN_MAP(struct gain, cores);
	double recorded_ns[2] = { 0 };

	for (size_t i = 0; i < series->steps.count; i++)
		recorded_ns[i >= spike->first && i <= spike->last] +=
			(double)series->steps.items[i].recorded_ms * NS_PER_MS;
	array_for_each(part, &series->parts) {
		bool within = part->step >= spike->first && part->step <= spike->last;
		struct gain *gain = intern_get(&gains, &(struct gain){ part->group });

		gain->cores +=
			(within ? 1 : -1) * (double)part->amount.weight / recorded_ns[within];
	}
	spike->culprit_cores = -INFINITY;
	for (uint32_t id = 0; id < gains.count; id++) {
		const struct gain *gain = intern_at(&gains, id);

		if (gain->cores > spike->culprit_cores) {
			spike->culprit = gain->group;
			spike->culprit_cores = gain->cores;
		}
	}
}

bool series_find_spike(const struct series *series, struct spike *out)
{
	size_t peak = series_peak(series);
	double height = level(series, peak), usual = usual_level(series);
	double deviation = height / sqrt((double)series->steps.items[peak].amount.count);
	/* Low, so that a step that the spike starts late in is part of it. */
	double threshold = usual + (height - usual) / 3;

	if (height < LEAST_RATIO * usual || height - usual <= LEAST_DEVIATIONS * deviation)
		return false;
	*out = (struct spike){ peak, peak, usual };
	while (out->first > 0 && level(series, out->first - 1) > threshold)
		out->first--;
	while (out->last + 1 < series->steps.count && level(series, out->last + 1) > threshold)
		out->last++;
	find_culprit(series, out);
	return true;
}
