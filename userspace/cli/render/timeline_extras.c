#include "cli/render/timeline_extras.h"

#include "base/text.h"
#include "cli/render/json.h"
#include "query/events.h"

/* Less than these in a step is not put into words. */
#define LEAST_THREADS 0.1
#define LEAST_BYTES (1 << 20)

struct error *timeline_extras_build(const struct query *query, const struct series *series,
				    struct timeline_extras *out)
{
	static const struct keys by_comm = { .items = { { .kind = KEY_COMM, .name = "comm" } },
					     .count = 1 };
	struct query memory = events_switch(query, EVENT_NAME_MEMORY);
	struct error *err = NULL;

	*out = (struct timeline_extras){ .series = series, .growers = grouping_create(&by_comm) };
	if (events_have(query, EVENT_WAIT))
		err = stalls_build(query, series, &out->stalls);
	if (!err && events_have(query, EVENT_MEMORY))
		err = series_build(&memory, out->growers, series->step_ms, &out->growth);
	return err;
}

void timeline_extras_release(struct timeline_extras *extras)
{
	stalls_release(&extras->stalls);
	grouping_destroy(TAKE(extras->growers));
	series_release(&extras->growth);
}

static bool has_growth(const struct timeline_extras *extras)
{
	return extras->growth.summary.samples;
}

static double threads(const struct timeline_extras *extras, size_t step, uint64_t weight)
{
	return series_cores(&extras->series->steps.items[step], weight);
}

static uint64_t sum_of_reasons(const uint64_t weights[WAIT_REASONS])
{
	uint64_t sum = 0;

	for (enum wait_reason reason = 0; reason < WAIT_REASONS; reason++)
		sum += weights[reason];
	return sum;
}

const char *timeline_extras_heading(const struct timeline_extras *extras)
{
	if (extras->stalls.has_waits)
		return has_growth(extras) ? " STALLED     GROWTH" : " STALLED";
	return has_growth(extras) ? "     GROWTH" : "";
}

void timeline_extras_print_figures(const struct timeline_extras *extras, size_t step)
{
	uint64_t bytes = has_growth(extras) ? extras->growth.steps.items[step].amount.weight : 0;

	if (extras->stalls.has_waits)
		printf(" %7.2f",
		       threads(extras, step, sum_of_reasons(extras->stalls.steps[step].stalled)));
	if (has_growth(extras))
		printf(" %10s", bytes ? unit_format_bytes(bytes).text : "0");
}

static void print_stall(const struct timeline_extras *extras, size_t index)
{
	const struct stall_step *step = &extras->stalls.steps[index];

	if (threads(extras, index, step->stalled[step->culprit_reason]) < LEAST_THREADS)
		return;

	AUTO(memory_release) char *name = text_escape(stalls_culprit(&extras->stalls, index));

	printf("  [%s %.1f, most in %s", reason_name(step->culprit_reason),
	       threads(extras, index, step->stalled[step->culprit_reason]), name);
	for (enum wait_reason reason = 0; reason < WAIT_REASONS; reason++) {
		double level = threads(extras, index, step->stalled[reason]);

		if (reason != step->culprit_reason && level >= LEAST_THREADS)
			printf("; %s %.1f", reason_name(reason), level);
	}
	putchar(']');
}

void timeline_extras_print_causes(const struct timeline_extras *extras, size_t step)
{
	const struct series_part *grower =
		has_growth(extras) ? extras->growth.steps.items[step].parts : NULL;

	if (extras->stalls.has_waits)
		print_stall(extras, step);
	if (grower && grower->amount.weight >= LEAST_BYTES) {
		AUTO(memory_release)
		char *name = text_escape(grouping_value(extras->growers, grower->group, 0));

		printf("  [%s +%s]", name, unit_format_bytes(grower->amount.weight).text);
	}
}

void timeline_extras_print_totals(const struct timeline_extras *extras)
{
	const char *separator = ": ";

	if (has_growth(extras))
		printf("Memory growth: %s\n",
		       unit_format_bytes(extras->growth.summary.weight).text);
	if (!extras->stalls.has_waits)
		return;
	fputs("Threads waiting on average, idle ones included", stdout);
	for (enum wait_reason reason = 0; reason < WAIT_REASONS; reason++) {
		uint64_t weight = 0;

		for (size_t step = 0; step < extras->series->steps.count; step++)
			weight += extras->stalls.steps[step].waited[reason];
		if (!weight)
			continue;
		printf("%s%s %.2f", separator, reason_name(reason),
		       query_rate(&extras->series->summary, weight));
		separator = ", ";
	}
	putchar('\n');
}

static json_t *json_of_reasons(const struct timeline_extras *extras, size_t step,
			       const uint64_t weights[WAIT_REASONS])
{
	json_t *object = json_object();

	for (enum wait_reason reason = 0; reason < WAIT_REASONS; reason++) {
		if (weights[reason])
			json_object_set_new(object, reason_name(reason),
					    json_real(threads(extras, step, weights[reason])));
	}
	return object;
}

void timeline_extras_describe(const struct timeline_extras *extras, size_t step, json_t *object)
{
	if (extras->stalls.has_waits) {
		json_object_set_new(
			object, "waiting",
			json_of_reasons(extras, step, extras->stalls.steps[step].waited));
		json_object_set_new(
			object, "stalled",
			json_of_reasons(extras, step, extras->stalls.steps[step].stalled));
	}
	if (has_growth(extras))
		json_set_amount(object, "growth_", &extras->growth.summary.stream,
				extras->growth.steps.items[step].amount.weight);
}
