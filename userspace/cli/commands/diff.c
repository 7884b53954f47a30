#include <ctype.h>
#include <math.h>
#include <sys/param.h>

#include "base/log.h"
#include "cli/command.h"
#include "cli/options/baseline.h"
#include "cli/options/repeats.h"
#include "cli/options/rows.h"
#include "cli/render/columns.h"
#include "cli/render/json.h"
#include "cli/render/terminal.h"
#include "query/comparison.h"
#include "query/contrast.h"
#include "query/noise.h"

struct diff {
	struct selection *selection;
	struct baseline *baseline;
	struct row_options rows;
};

struct outcome {
	struct grouping *grouping;
	struct table base, current;
	struct comparison comparison;
};

static const struct argp_option options[] = {
	{ "by", OPTION_BY, "KEYS", OPTION_ADDS_UP, "Group by " KEYS_HELP " (default: function)" },
	{ "sort", OPTION_SORT, "self|total", 0,
	  "Compare time in the function itself (the default), or with all that it calls" },
	{ "rows", OPTION_ROWS, "N", 0, "Show this many rows; 0 is all (default: 20)" },
	{ "json", OPTION_JSON, NULL, 0, "Write JSON" },
	{ 0 },
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct diff *diff = state->input;

	if (key != ARGP_KEY_INIT)
		return row_options_parse(&diff->rows, key, argument);
	state->child_inputs[0] = diff->baseline;
	state->child_inputs[1] = diff->selection;
	return 0;
}

static const struct argp argp = {
	options,
	parse_option,
	NULL,
	"Show which functions use more or fewer cores than in a base window. They are matched by "
	"name, so the two may be different builds. A change that sampling alone could give is "
	"marked with ~."
	"\vExamples:\n"
	"  stacklog diff --around 14:05 --for 10m --unit api\n"
	"  stacklog diff --base-since 2h --base-until 1h --since 1h\n"
	"  stacklog diff --base-label track=stable --label track=canary\n"
	"  stacklog diff --base-store before.slice --store after.slice",
	(const struct argp_child[]){ { &baseline_argp }, { &selection_argp }, { 0 } },
};

static json_t *json_of_change(const struct outcome *outcome, const struct change *change)
{
	const struct query_summary *base = &outcome->base.summary;
	const struct query_summary *current = &outcome->current.summary;
	const struct unit *unit = unit_of(&current->stream);
	json_t *figures = json_pack(
		"{sI sI so so so sf sf sf sb}", "base_samples", (json_int_t)change->base.count,
		"samples", (json_int_t)change->current.count, "base_cores",
		json_of_cores(base, change->base.weight), "cores",
		json_of_cores(current, change->current.weight), "change",
		outcome->comparison.has_rates
			? json_real(change->difference / unit->rate_in_text * unit->rate_in_json)
			: json_null(),
		"base_share", query_share(base, change->base.weight), "share",
		query_share(current, change->current.weight), "p_value", change->chance,
		"significant", change->is_significant);

	json_set_amount(figures, "base_", &base->stream, change->base.weight);
	json_set_amount(figures, "", &current->stream, change->current.weight);
	return json_of_group(outcome->grouping, change->group, figures);
}

static json_t *json_of_side(const struct query_summary *summary)
{
	json_t *object = json_of_summary(summary);

	if (query_is_thin(summary))
		json_object_set_new(object, "thin", json_true());
	return object;
}

static void print_json(const struct outcome *outcome, size_t count)
{
	json_t *document = json_of_side(&outcome->current.summary), *rows = json_array();

	for (size_t i = 0; i < count; i++)
		json_array_append_new(
			rows, json_of_change(outcome, &outcome->comparison.changes.items[i]));
	json_object_set_new(document, "base", json_of_side(&outcome->base.summary));
	json_object_set_new(document, "rows", rows);
	json_print(document);
}

static void print_change(const struct outcome *outcome, const struct columns *columns,
			 const struct change *change)
{
	const struct comparison *comparison = &outcome->comparison;
	double base = comparison_level(comparison, &outcome->base.summary, change->base.weight);
	double current = base + change->difference;
	enum style style = change->difference > 0 ? STYLE_RED : STYLE_GREEN;

	printf("%s%c %+8.3f %8.3f %8.3f",
	       terminal_style(change->is_significant ? style : STYLE_FAINT),
	       change->is_significant ? ' ' : '~', change->difference, base, fabs(current));
	if (change->base.weight && change->current.weight)
		printf(" %7.2fx", current / base);
	else
		printf(" %8s", change->base.weight ? "gone" : "new");
	columns_print(columns, change->group);
	puts(terminal_style(STYLE_PLAIN));
}

static void print_text(const struct outcome *outcome, size_t count)
{
	const struct comparison *comparison = &outcome->comparison;
	struct columns columns = columns_create(outcome->grouping);

	columns_print_summary("Base:    ", &outcome->base.summary);
	columns_print_summary("Current: ", &outcome->current.summary);
	if (query_is_thin(&outcome->base.summary))
		puts("The base is thin: " QUERY_THIN_WARNING ".");
	if (query_is_thin(&outcome->current.summary))
		puts("The current window is thin: " QUERY_THIN_WARNING ".");
	if (!count) {
		puts("\nThere is nothing to compare.");
		return;
	}

	const char *rate = comparison->has_rates
				   ? unit_of(&outcome->current.summary.stream)->rate_words
				   : "shares of each window";

	printf("\n%c%s: %.3f, then %.3f. %zu of %zu rows changed by more than sampling noise; ~ "
	       "marks the others.\n",
	       toupper(*rate), rate + 1,
	       comparison_level(comparison, &outcome->base.summary, outcome->base.summary.weight),
	       comparison_level(comparison, &outcome->current.summary,
				outcome->current.summary.weight),
	       comparison->significant_count, comparison->changes.count);
	for (size_t i = 0; i < count; i++)
		columns_fit(&columns, comparison->changes.items[i].group);
	printf("\n%s    CHANGE     BASE  CURRENT    RATIO", terminal_style(STYLE_BOLD));
	columns_print_heading(&columns);
	puts(terminal_style(STYLE_PLAIN));
	for (size_t i = 0; i < count; i++)
		print_change(outcome, &columns, &comparison->changes.items[i]);
	columns_print_remainder(comparison->changes.count - count);
}

/* The function that gained most, of those whose gain is beyond sampling noise, or NULL. */
static const struct subject *find_top_gain(const struct contrast *contrast)
{
	const struct subject *top = NULL;

	for (uint32_t id = 0; id < contrast->subjects.count; id++) {
		const struct subject *subject = contrast_subject(contrast, id);
		struct noise_side base = { .summary = &contrast->base, .amount = subject->base };
		struct noise_side current = { .summary = &contrast->current,
					      .amount = subject->current };

		if (subject->group.place < WHOLE_PROCESS &&
		    contrast_gain(contrast, subject) > (top ? contrast_gain(contrast, top) : 0) &&
		    noise_is_significant(noise_chance(base, current), contrast->subjects.count))
			top = subject;
	}
	return top;
}

/* Leaves, and wrappers with the same change, hide the function that it comes from. */
static struct error *note_origin(const struct query *base, const struct query *current)
{
	AUTO(contrast_release) struct contrast contrast = { 0 };
	struct error *err = contrast_build(base, current, &contrast);
	const struct subject *top = err ? NULL : find_top_gain(&contrast);

	if (!top)
		return err;

	struct group origin = contrast_find_origin(&contrast, top)->group;

	fflush(stdout);
	log_note("the greatest gain begins in %s, of %s",
		 grouping_value(contrast.grouping, origin, CONTRAST_FUNCTION),
		 grouping_value(contrast.grouping, origin, CONTRAST_COMM));
	return NULL;
}

static void outcome_release(struct outcome *outcome)
{
	grouping_destroy(outcome->grouping);
	table_release(&outcome->base);
	table_release(&outcome->current);
	comparison_release(&outcome->comparison);
}

static struct error *show(const struct diff *diff)
{
	AUTO(query_release) struct query base = { 0 };
	AUTO(query_release) struct query current = { 0 };
	AUTO(outcome_release) struct outcome outcome = { grouping_create(&diff->rows.keys) };
	struct error *err =
		baseline_open(diff->baseline, &base, &current)
			?: table_build(&base, outcome.grouping, diff->rows.measure, &outcome.base)
			?: table_build(&current, outcome.grouping, diff->rows.measure, &outcome.current);

	if (err)
		return err;
	columns_note_missing_keys(outcome.grouping);
	outcome.comparison = comparison_create(&outcome.base, &outcome.current, outcome.grouping,
					       diff->rows.measure);

	size_t count = MIN(diff->rows.limit ?: DEFAULT_ROWS, outcome.comparison.changes.count);

	(diff->rows.json ? print_json : print_text)(&outcome, count);
	if (diff->rows.json || !keys_have(&diff->rows.keys, KEY_FUNCTION) ||
	    !outcome.comparison.has_rates || !outcome.comparison.significant_count)
		return NULL;
	return note_origin(&base, &current);
}

static struct error *run(int argc, char **argv)
{
	AUTO(selection_release) struct selection *selection = selection_create();
	AUTO(baseline_release) struct baseline *baseline = baseline_create(selection);
	struct diff diff = { selection, baseline, row_options_default("function") };

	diff.rows.keys.across_builds = true;
	repeats_parse(&argp, argc, argv, 0, &diff);
	if (!baseline_is_given(baseline))
		return error_usage("there is nothing to compare with; give --around TIME, "
				   "--base-since and --base-until, --base-store, or a filter "
				   "such as --base-label");
	selection_prepare_keys(selection, &diff.rows.keys);
	return show(&diff);
}

const struct command diff_command = { "diff", "Show what changed between two windows", &argp, run };
