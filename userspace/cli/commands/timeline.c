#include "base/clock.h"
#include "cli/command.h"
#include "cli/options/option.h"
#include "cli/options/repeats.h"
#include "cli/options/rows.h"
#include "cli/options/selection.h"
#include "cli/render/columns.h"
#include "cli/render/json.h"
#include "cli/render/timeline_chart.h"

struct timeline {
	struct selection *selection;
	struct row_options rows;
	int64_t step_ms;
};

enum {
	OPTION_STEP = FIRST_OWN_OPTION
};

static const struct argp_option options[] = {
	{ "by", OPTION_BY, "KEYS", OPTION_ADDS_UP, "Split by " KEYS_HELP " (default: comm)" },
	{ "step", OPTION_STEP, "DURATION", 0,
	  "The time that a line covers (default: a round one that gives up to about 60 lines)" },
	{ "json", OPTION_JSON, NULL, 0, "Write JSON" },
	{ "rows", OPTION_ROWS, "N", 0,
	  "In JSON, give this many rows for each step; 0 is all (default: 20)" },
	{ 0 },
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct timeline *timeline = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = timeline->selection;
	else if (key == OPTION_STEP)
		timeline->step_ms = option_duration("step", argument);
	else
		return row_options_parse(&timeline->rows, key, argument);
	return 0;
}

static const struct argp argp = {
	options,
	parse_option,
	NULL,
	"Draw how many cores were busy over time, and with what. Gaps in recording and the peak "
	"are marked; if there is a spike, the last line says when it began and what caused it."
	"\vExamples:\n"
	"  stacklog timeline --at 02:47 --for 30m --by pid\n"
	"  stacklog timeline --since yesterday --step 1h --by unit",
	(const struct argp_child[]){ { &selection_argp }, { 0 } },
};

static json_t *json_of_step(const struct series_step *step, const struct grouping *grouping,
			    size_t limit)
{
	json_t *rows = json_array();

	for (size_t i = 0; i < step->part_count && i < limit; i++) {
		struct amount amount = step->parts[i].amount;
		json_t *figures = json_pack("{sI sf}", "samples", (json_int_t)amount.count, "cores",
					    series_cores(step, amount.weight));

		json_array_append_new(rows, json_of_group(grouping, step->parts[i].group, figures));
	}
	return json_pack("{so so sf sI sI so so}", "since", json_of_time(step->window.since_ms),
			 "until", json_of_time(step->window.until_ms), "recorded_seconds",
			 (double)step->recorded_ms / MS_PER_SECOND, "samples",
			 (json_int_t)step->amount.count, "lost_samples", (json_int_t)step->lost,
			 "cores",
			 step->recorded_ms ? json_real(series_cores(step, step->amount.weight))
					   : json_null(),
			 "rows", rows);
}

static json_t *json_of_spike(const struct series *series, const struct grouping *grouping)
{
	struct spike spike;

	if (!series->summary.samples || !series_find_spike(series, &spike))
		return json_null();
	return json_pack("{so so sf so}", "since",
			 json_of_time(series->steps.items[spike.first].window.since_ms), "until",
			 json_of_time(series->steps.items[spike.last].window.until_ms),
			 "usual_cores", spike.usual_cores, "cause",
			 json_of_group(grouping, spike.culprit,
				       json_pack("{sf}", "added_cores", spike.culprit_cores)));
}

static void print_json(const struct series *series, const struct grouping *grouping, size_t limit)
{
	json_t *document = json_of_summary(&series->summary), *steps = json_array();

	array_for_each(step, &series->steps)
		json_array_append_new(steps, json_of_step(step, grouping, limit));
	json_object_set_new(document, "step_seconds",
			    json_real((double)series->step_ms / MS_PER_SECOND));
	json_object_set(document, "peak",
			series->summary.samples ? json_array_get(steps, series_peak(series))
						: json_null());
	json_object_set_new(document, "spike", json_of_spike(series, grouping));
	json_object_set_new(document, "steps", steps);
	json_print(document);
}

static struct error *show(const struct timeline *timeline)
{
	AUTO(query_release) struct query query = { 0 };
	AUTO(grouping_release) struct grouping *grouping = grouping_create(&timeline->rows.keys);
	AUTO(series_release) struct series series = { 0 };
	struct error *err = selection_open(timeline->selection, &query)
				    ?: series_build(&query, grouping, timeline->step_ms, &series);

	if (err)
		return err;
	columns_note_missing_keys(grouping);
	if (timeline->rows.json) {
		print_json(&series, grouping, timeline->rows.limit ?: DEFAULT_ROWS);
		return NULL;
	}
	columns_print_summary("", &series.summary);
	if (series.summary.samples)
		timeline_print_chart(&series, grouping);
	return NULL;
}

static struct error *run(int argc, char **argv)
{
	AUTO(selection_release) struct selection *selection = selection_create();
	struct timeline timeline = { selection, row_options_default("comm") };

	repeats_parse(&argp, argc, argv, 0, &timeline);
	selection_prepare_keys(selection, &timeline.rows.keys);
	return show(&timeline);
}

const struct command timeline_command = { "timeline", "Draw CPU use over time", &argp, run };
