#include "formats/slice.h"

#include <math.h>

#include "query/amount.h"
#include "store/bulk.h"

struct slicer {
	int fd;
	const struct query_summary *summary;
	struct error *err;
	/* A loss belongs to no process, so a filtered slice takes its share of each. */
	double loss_factor;
	double losses_seen[FIRST_OTHER_COUNTER];
	/* Of the segment being read. */
	const struct profile *profile;
	ARRAY(struct sample) samples;
	ARRAY(struct interval) intervals;
};

static void begin_segment(void *context, struct profile *profile)
{
	((struct slicer *)context)->profile = profile;
}

static void take_interval(void *context, const struct interval *interval)
{
	struct slicer *slicer = context;
	struct interval copy = *interval;

	/* Rounding the running sum, and upwards, keeps small losses from vanishing. */
	for (int counter = 0; slicer->loss_factor < 1 && counter < FIRST_OTHER_COUNTER; counter++) {
		double *seen = &slicer->losses_seen[counter];
		double before = ceil(*seen * slicer->loss_factor);

		*seen += (double)interval->counters[counter];
		copy.counters[counter] = (uint64_t)(ceil(*seen * slicer->loss_factor) - before);
	}
	copy.counters[FILTERED_ON_EXPORT] |= slicer->summary->left_out > 0;
	array_push(&slicer->intervals, copy);
}

static void take_sample(void *context, const struct sample *sample)
{
	array_push(&((struct slicer *)context)->samples, *sample);
}

static void write_batch(void *context)
{
	struct slicer *slicer = context;
	const struct store_bulk batch = { slicer->profile,         &slicer->summary->stream,
					  slicer->samples.items,   slicer->samples.count,
					  slicer->intervals.items, slicer->intervals.count };

	if (!slicer->err && (batch.sample_count || batch.interval_count))
		slicer->err = store_bulk_export(&batch, slicer->fd);
	slicer->samples.count = slicer->intervals.count = 0;
}

/* Intervals of no length record nothing, but make the slice span the window that was asked for. */
static void write_window(struct slicer *slicer, struct window window)
{
	AUTO(profile_release) struct profile *empty = profile_create();
	int64_t last_ms = window.until_ms > window.since_ms ? window.until_ms - 1 : window.since_ms;

	slicer->profile = empty;
	array_push(&slicer->intervals, (struct interval){ window.since_ms, window.since_ms });
	array_push(&slicer->intervals, (struct interval){ last_ms, last_ms });
	write_batch(slicer);
}

struct error *slice_write(int fd, const struct query *query, struct query_summary *summary)
{
	struct error *err = query_run(query, &(struct query_sink){ 0 }, summary);

	if (err)
		return err;

	struct slicer slicer = { fd, summary, .loss_factor = 1 };
	const struct query_sink sink = { .context = &slicer,
					 .needs_times = true,
					 .begin_segment = begin_segment,
					 .interval = take_interval,
					 .sample = take_sample,
					 .end_segment = write_batch };
	struct query again = *query;

	again.explains_no_match = false;
	if (summary->samples)
		slicer.loss_factor =
			share_of(summary->samples, summary->samples + summary->left_out);
	write_window(&slicer, query->window);
	err = query_run(&again, &sink, &(struct query_summary){ 0 });
	array_release(&slicer.samples);
	array_release(&slicer.intervals);
	if (!err)
		return slicer.err;
	error_free(slicer.err);
	return err;
}
