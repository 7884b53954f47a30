#include "query/query.h"

#include <string.h>

#include "profile/names.h"
#include "query/amount.h"
#include "query/coverage.h"
#include "query/no_match.h"
#include "query/segment_filter.h"

struct run {
	const struct query *query;
	const struct query_sink *sink;
	struct query_summary *summary;
	size_t stores_done;
	uint64_t samples_seen; /* In the window, selected or not. */
	bool was_filtered; /* Some of the window comes from a slice that filters had thinned out. */
	coverage_list coverage;
	/* Of the segment being read. */
	struct segment_filter *filter;
	struct stream stream;
	uint64_t samples_before;
};

static struct error *begin_segment(void *context, struct profile *profile,
				   const struct stream *stream)
{
	struct run *run = context;

	run->filter = segment_filter_create(run->query, profile);
	run->stream = *stream;
	run->samples_before = run->summary->samples;
	if (run->sink->begin_segment)
		run->sink->begin_segment(run->sink->context, profile);
	return NULL;
}

/* The part of @count between two shares of it, rounded so that adjacent parts add up. */
static uint64_t portion(uint64_t count, double start, double end)
{
	return (uint64_t)((long double)count * end) - (uint64_t)((long double)count * start);
}

static struct error *take_interval(void *context, const struct interval *whole)
{
	struct run *run = context;
	struct window part = window_overlap((struct window){ whole->since_ms, whole->until_ms },
					    run->query->window);
	struct interval cut = *whole;
	double length = (double)whole->until_ms - (double)whole->since_ms;

	if (part.since_ms > part.until_ms)
		return NULL;
	cut.since_ms = part.since_ms;
	cut.until_ms = part.until_ms;
	if (length > 0) {
		double start = (double)(cut.since_ms - whole->since_ms) / length;
		double end = (double)(cut.until_ms - whole->since_ms) / length;

		for (int counter = 0; counter < COUNTERS; counter++)
			cut.counters[counter] = portion(whole->counters[counter], start, end);
		cut.agent_cpu_ns = portion(whole->agent_cpu_ns, start, end);
	}
	run->was_filtered |= whole->counters[FILTERED_ON_EXPORT] != 0;
	cut.counters[FILTERED_ON_EXPORT] = whole->counters[FILTERED_ON_EXPORT];
	run->summary->lost += counters_lost(cut.counters);
	coverage_add(&run->coverage, part);
	if (run->sink->interval)
		run->sink->interval(run->sink->context, &cut);
	return NULL;
}

/* Every other sum is a part of these two, so none can overflow. JSON and pprof are signed. */
static bool add_selected(struct query_summary *summary, uint64_t count, uint64_t weight)
{
	if (count > INT64_MAX - summary->samples || weight > INT64_MAX - summary->weight)
		return false;
	summary->samples += count;
	summary->weight += weight;
	return true;
}

static struct error *too_heavy(void)
{
	return error_new("the samples times their periods add up to over 2^63; select fewer");
}

static struct error *take_samples(void *context, const struct sample *samples, size_t count)
{
	struct run *run = context;
	struct query_summary *summary = run->summary;

	for (size_t i = 0; i < count; i++) {
		struct sample sample = samples[i];
		unsigned verdict = segment_filter_test(run->filter, &sample);

		run->samples_seen += sample.count;
		if (!verdict)
			continue;
		if (!add_selected(summary, sample.count, sample.weight))
			return too_heavy();
		summary->truncated += verdict & SAMPLE_TRUNCATED ? sample.count : 0;
		summary->unnamed += verdict & SAMPLE_UNNAMED ? sample.count : 0;
		if (run->sink->sample)
			run->sink->sample(run->sink->context, &sample);
	}
	return NULL;
}

/* Older stores have a sum for each address of unnamed JIT code. Their totals overlap. */
static bool splits_jit_code(struct profile *profile)
{
	AUTO(intern_release) struct intern images = INTERN_SET(uint32_t);
	uint32_t count = 0;

	for (uint32_t id = 0; id < profile->functions.count; id++) {
		struct profile_function function = *profile_function(profile, id);

		if (function.name || profile_image(profile, function.image)->kind != IMAGE_JIT)
			continue;

		uint32_t name =
			profile_add_string(profile, profile_image_name(profile, function.image));

		if (intern_add(&images, &name) != count++)
			return true;
	}
	return false;
}

/* Sums were made with the names of their day, and do not hold if a debug file knows more. */
static bool accepts_sums(void *context, struct profile *profile)
{
	struct resolver *resolver = ((struct run *)context)->query->resolver;
	AUTO(array_release) frame_list resolved = { 0 };

	for (uint32_t function = 0; resolver && function < profile->functions.count; function++) {
		if (profile_function(profile, function)->name)
			continue;

		uint32_t frame = profile_add_frame(profile, (struct profile_frame){ function });

		resolver->resolve(resolver, profile, frame, &resolved);
		if (resolved.items[resolved.count - 1] != frame)
			return false;
	}
	return !splits_jit_code(profile);
}

static struct error *take_sums(void *context, const struct store_sums *sums)
{
	struct run *run = context;

	run->samples_seen += sums->samples;
	if (!add_selected(run->summary, sums->samples, sums->weight))
		return too_heavy();
	run->summary->truncated += sums->truncated;
	run->summary->unnamed += sums->unnamed;
	for (size_t i = 0; i < sums->function_count; i++)
		run->sink->function_sum(run->sink->context, &sums->functions[i]);
	return NULL;
}

static bool same_unit(const struct stream *left, const struct stream *right)
{
	return left->event_kind == right->event_kind &&
	       (left->event_kind == EVENT_CPU || !strcmp(left->event, right->event));
}

static struct error *end_segment(void *context, double progress)
{
	struct run *run = context;
	struct query_summary *summary = run->summary;
	bool gave_samples = summary->samples > run->samples_before;

	if (run->sink->end_segment)
		run->sink->end_segment(run->sink->context);
	segment_filter_destroy(TAKE(run->filter));
	if (gave_samples && run->samples_before && !same_unit(&summary->stream, &run->stream))
		return error_new(
			"samples of the events %s and %s cannot be added up; select one of "
			"them by time or by store",
			summary->stream.event, run->stream.event);
	if (gave_samples || !summary->samples)
		summary->stream = run->stream;
	if (run->query->progress)
		run->query->progress(((double)run->stores_done + progress) /
				     (double)run->query->stores.count);
	return NULL;
}

static enum emptiness find_emptiness(const struct run *run)
{
	if (run->summary->samples)
		return NOT_EMPTY;
	if (run->samples_seen || run->was_filtered)
		return EMPTY_NO_MATCH;
	if (run->summary->recorded_ms)
		return EMPTY_IDLE;
	array_for_each(store, &run->query->stores) {
		int64_t expired_until = store_summary(*store)->expired_until_ms;

		if (expired_until && run->query->window.since_ms < expired_until)
			return EMPTY_EXPIRED;
	}
	return EMPTY_NOT_RECORDING;
}

struct error *query_run(const struct query *query, const struct query_sink *sink,
			struct query_summary *out)
{
	struct run run = { query, sink, out };
	bool takes_sums =
		sink->function_sum && filter_is_empty(query->filter) && !query->resolves_named;
	const struct store_visitor visitor = { .context = &run,
					       .begin_segment = begin_segment,
					       .interval = take_interval,
					       .samples = take_samples,
					       .end_segment = end_segment,
					       .accepts_sums = accepts_sums,
					       .sums = takes_sums ? take_sums : NULL };
	bool needs_each = sink->needs_times || filter_has(query->filter, FILTER_CPU);
	struct error *err = NULL;

	*out = (struct query_summary){ .window = query->window, .held = query_span(query) };
	for (; !err && run.stores_done < query->stores.count; run.stores_done++)
		err = store_scan(query->stores.items[run.stores_done], query->window,
				 needs_each ? STORE_EACH_SAMPLE : STORE_TOTALS, &visitor);
	if (query->progress)
		query->progress(1);
	out->recorded_ms = coverage_merge(&run.coverage);
	out->left_out = run.samples_seen - out->samples;
	out->lost_share = share_of(out->lost, out->lost + run.samples_seen);
	out->truncated_share = share_of(out->truncated, out->samples);
	out->unnamed_share = share_of(out->unnamed, out->samples);
	out->emptiness = find_emptiness(&run);
	segment_filter_destroy(run.filter);
	array_release(&run.coverage);
	if (err || out->emptiness != EMPTY_NO_MATCH)
		return err;
	if (!run.samples_seen)
		snprintf(out->hint, sizeof(out->hint),
			 "those are the filters that the slice was exported with");
	return run.samples_seen && query->explains_no_match ? no_match_explain(query, out) : NULL;
}

struct window query_span(const struct query *query)
{
	struct window all = { 0 };

	for (size_t i = 0; i < query->stores.count; i++)
		window_extend(&all, store_summary(query->stores.items[i])->span);
	return all;
}

void query_release(struct query *query)
{
	array_for_each(store, &query->stores)
		store_close(*store);
	array_release(&query->stores);
}
