/* Merges the selected samples of every segment into one dictionary. */
#include "profile/copy.h"
#include "query/amount.h"
#include "query/children.h"
#include "query/query.h"

struct merged_sample {
	uint32_t stack;
	uint32_t thread;
	int64_t time_ms;
	struct amount amount;
};

struct collector {
	struct query_detail detail;
	struct query_result *result;
	int64_t since_ms;
	struct intern merged;
	/* Of the result: a stack's callees, and the threads that ran it. */
	struct children callees, threads;
	id_memo function_frames; /* Two for each of its functions: plain, and inlined. */
	/* Of the segment being read. */
	const struct profile *segment;
	struct profile_copier *copier;
	id_memo bare_frames;
	struct stack_fold bare_stacks;
};

static uint32_t copy_bare_frame(struct collector *collector, const struct profile_frame *frame)
{
	uint32_t function = profile_copy_function(collector->copier, frame->function);

	if (!function && !frame->inlined)
		return 0;

	uint32_t *copy = memo_at(&collector->function_frames, 2 * function + frame->inlined);

	if (*copy == MEMO_UNKNOWN)
		*copy = intern_append(
			&collector->result->profile->frames,
			&(struct profile_frame){ function, .inlined = frame->inlined });
	return *copy;
}

/* Copies a stack without its offsets and lines. */
static uint32_t extend_bare(void *context, uint32_t parent, uint32_t stack)
{
	struct collector *collector = context;
	uint32_t frame = profile_stack(collector->segment, stack)->frame;
	uint32_t *bare = memo_at(&collector->bare_frames, frame);

	if (*bare == MEMO_UNKNOWN)
		*bare = copy_bare_frame(collector, profile_frame(collector->segment, frame));
	return children_add(&collector->callees, &collector->result->profile->stacks,
			    &(struct profile_stack){ parent, *bare });
}

static void begin_segment(void *context, struct profile *profile)
{
	struct collector *collector = context;

	collector->segment = profile;
	collector->copier = profile_copier_create(profile, collector->result->profile);
}

static void take_interval(void *context, const struct interval *interval)
{
	struct collector *collector = context;

	array_push(&collector->result->intervals, *interval);
}

static void take_sample(void *context, const struct sample *sample)
{
	struct collector *collector = context;
	int64_t step = collector->detail.step_ms;
	struct sample copy = *sample;

	copy.thread = profile_copy_thread(collector->copier, sample->thread);
	copy.stack =
		collector->detail.offsets
			? profile_copy_stack(collector->copier, sample->stack)
			: stack_fold(&collector->bare_stacks, collector->segment, sample->stack);
	if (step == QUERY_EACH_SAMPLE) {
		array_push(&collector->result->samples, copy);
		return;
	}

	struct merged_sample key = { copy.stack, copy.thread, collector->since_ms };

	if (step)
		key.time_ms += (sample->time_ms - collector->since_ms) / step * step;

	uint32_t id = step ? intern_add(&collector->merged, &key)
			   : children_add(&collector->threads, &collector->merged, &key);
	struct merged_sample *merged = intern_at(&collector->merged, id);

	amount_add(&merged->amount, (struct amount){ sample->count, sample->weight });
}

static void end_segment(void *context)
{
	struct collector *collector = context;

	profile_copier_destroy(TAKE(collector->copier));
	array_release(&collector->bare_frames);
	stack_fold_release(&collector->bare_stacks);
}

static int samples_by_time(const void *left_item, const void *right_item)
{
	const struct sample *left = left_item, *right = right_item;

	return COMPARE(left->time_ms, right->time_ms);
}

static int intervals_by_start(const void *left_item, const void *right_item)
{
	const struct interval *left = left_item, *right = right_item;

	return COMPARE(left->since_ms, right->since_ms);
}

struct error *query_collect(const struct query *query, struct query_detail detail,
			    struct query_result *out)
{
	struct collector collector = {
		.detail = detail,
		.result = out,
		.since_ms = query->window.since_ms,
		.merged = INTERN_MAP(struct merged_sample, amount),
		.bare_stacks = { &collector, NULL, extend_bare },
	};
	const struct query_sink sink = { .context = &collector,
					 .needs_times = detail.step_ms != 0,
					 .begin_segment = begin_segment,
					 .interval = take_interval,
					 .sample = take_sample,
					 .end_segment = end_segment };

	*out = (struct query_result){ .profile = profile_create() };

	struct error *err = query_run(query, &sink, &out->summary);

	end_segment(&collector);
	array_release(&collector.function_frames);
	children_release(&collector.callees);
	children_release(&collector.threads);
	array_reserve(&out->samples, collector.merged.count);
	for (uint32_t id = 0; id < collector.merged.count; id++) {
		const struct merged_sample *merged = intern_at(&collector.merged, id);

		array_push(&out->samples, (struct sample){ merged->time_ms, merged->amount.weight,
							   merged->amount.count, merged->thread,
							   merged->stack, CPU_UNKNOWN });
	}
	intern_release(&collector.merged);
	if (detail.step_ms)
		array_sort(&out->samples, samples_by_time);
	array_sort(&out->intervals, intervals_by_start);
	return err;
}

void query_result_release(struct query_result *result)
{
	profile_destroy(TAKE(result->profile));
	array_release(&result->samples);
	array_release(&result->intervals);
}
