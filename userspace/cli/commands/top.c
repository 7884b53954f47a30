#include <inttypes.h>
#include <sys/param.h>

#include "base/clock.h"
#include "cli/command.h"
#include "cli/options/option.h"
#include "cli/options/repeats.h"
#include "cli/options/rows.h"
#include "cli/options/selection.h"
#include "cli/render/columns.h"
#include "cli/render/json.h"
#include "cli/render/terminal.h"

enum {
	LINES_AROUND_ROWS = 5,
	WATCH_PAUSE_MS = 2000,
	WATCH_WINDOW_MS = 10000,
};

struct top {
	struct selection *selection;
	struct row_options rows;
	int64_t pause_ms; /* 0 unless watching. */
};

enum {
	OPTION_WATCH = FIRST_OWN_OPTION
};

static const struct argp_option options[] = {
	{ "by", OPTION_BY, "KEYS", OPTION_ADDS_UP, "Group by " KEYS_HELP " (default: function)" },
	{ "sort", OPTION_SORT, "self|total", 0,
	  "Order by time in the function itself (the default), or with all that it calls" },
	{ "rows", OPTION_ROWS, "N", 0, "Show this many rows; 0 is all (default: 20)" },
	{ "watch", OPTION_WATCH, "DURATION", OPTION_ARG_OPTIONAL,
	  "Refresh this often (default: 2s); without a time, show the last 10 seconds stored" },
	{ "json", OPTION_JSON, NULL, 0, "Write JSON" },
	{ 0 },
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct top *top = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = top->selection;
	else if (key == OPTION_WATCH || (key == ARGP_KEY_ARG && top->pause_ms && !state->arg_num))
		top->pause_ms = argument ? option_duration("watch", argument) : WATCH_PAUSE_MS;
	else
		return row_options_parse(&top->rows, key, argument);
	return 0;
}

static const struct argp argp = {
	options,
	parse_option,
	NULL,
	"Show what used the most CPU time. SELF is the share of samples taken in a function "
	"itself, TOTAL adds all that it called, and CORES is how many cores SELF kept busy on "
	"average."
	"\vExamples:\n"
	"  stacklog top --at 02:47 --for 2m\n"
	"  stacklog top --since 1h --by unit\n"
	"  stacklog top --event wait --comm java --by reason,thread\n"
	"  stacklog top --comm nginx --by thread --watch",
	(const struct argp_child[]){ { &selection_argp }, { 0 } },
};

struct listing {
	const struct table *table;
	const struct grouping *grouping;
};

static json_t *json_of_row(const void *context, size_t index)
{
	const struct listing *listing = context;
	const struct query_summary *summary = &listing->table->summary;
	const struct table_row *row = &listing->table->rows.items[index];
	json_t *figures = json_pack("{sI sI so sf sf}", "self", (json_int_t)row->self.count,
				    "total", (json_int_t)row->total.count, "cores",
				    json_of_cores(summary, row->self.weight), "self_share",
				    query_share(summary, row->self.weight), "total_share",
				    query_share(summary, row->total.weight));

	json_set_amount(figures, "", &summary->stream, row->self.weight);
	json_set_amount(figures, "total_", &summary->stream, row->total.weight);
	return json_of_group(listing->grouping, row->group, figures);
}

static void print_json(const struct table *table, const struct grouping *grouping, size_t count)
{
	json_print_with_rows(json_of_summary(&table->summary), count, json_of_row,
			     &(struct listing){ .table = table, .grouping = grouping });
}

static void print_figures(const struct query_summary *summary, const struct table_row *row,
			  bool with_total)
{
	const struct unit *unit = unit_of(&summary->stream);
	double share = query_share(summary, row->self.weight);
	/* The thresholds are perf's. */
	enum style style = share >= 0.05 ? STYLE_RED : share >= 0.005 ? STYLE_GREEN : STYLE_PLAIN;

	printf("%s%6.1f%%%s", terminal_style(style), 100 * share, terminal_style(STYLE_PLAIN));
	if (with_total)
		printf(" %6.1f%%", 100 * query_share(summary, row->total.weight));
	if (query_has_rates(summary))
		printf(" %7.3f", unit->rate_in_text * query_rate(summary, row->self.weight));
	columns_print_amount(&summary->stream, row->self.weight);
	printf(" %8" PRIu64, row->self.count);
}

static void print_text(const struct table *table, const struct grouping *grouping, size_t count)
{
	bool with_total = keys_have_code(grouping_keys(grouping));
	const struct unit *unit = unit_of(&table->summary.stream);
	struct columns columns = columns_create(grouping);

	columns_print_summary("", &table->summary);
	if (!count)
		return;
	for (size_t i = 0; i < count; i++)
		columns_fit(&columns, table->rows.items[i].group);
	printf("\n%s%s", terminal_style(STYLE_BOLD), with_total ? "   SELF   TOTAL" : "  SHARE");
	if (query_has_rates(&table->summary))
		printf(" %7s", unit->rate_heading);
	printf("%s  SAMPLES", columns_amount_heading(&table->summary.stream));
	columns_print_heading(&columns);
	puts(terminal_style(STYLE_PLAIN));
	for (size_t i = 0; i < count; i++) {
		print_figures(&table->summary, &table->rows.items[i], with_total);
		columns_print(&columns, table->rows.items[i].group);
		putchar('\n');
	}
	columns_print_remainder(table->rows.count - count);
}

static struct error *show(const struct top *top)
{
	AUTO(query_release) struct query query = { 0 };
	AUTO(grouping_release) struct grouping *grouping = grouping_create(&top->rows.keys);
	AUTO(table_release) struct table table = { 0 };
	bool redraws = top->pause_ms && !top->rows.json && terminal_is_screen();
	size_t height = redraws ? terminal_size().ws_row : 0;
	size_t limit = height > LINES_AROUND_ROWS ? height - LINES_AROUND_ROWS : DEFAULT_ROWS;
	struct error *err = selection_open(top->selection, &query)
				    ?: table_build(&query, grouping, top->rows.measure, &table);

	if (err)
		return err;
	if (!top->pause_ms)
		columns_note_missing_keys(grouping);
	limit = MIN(top->rows.limit ?: limit, table.rows.count);
	/* Long lines are not wrapped while redrawing, or they would push the first rows away. */
	if (redraws)
		fputs("\033[H\033[2J\033[?7l", stdout);
	(top->rows.json ? print_json : print_text)(&table, grouping, limit);
	if (redraws)
		fputs("\033[?7h", stdout);
	else if (top->pause_ms && !top->rows.json)
		putchar('\n');
	return NULL;
}

static struct error *run(int argc, char **argv)
{
	AUTO(selection_release) struct selection *selection = selection_create();
	struct top top = { selection, row_options_default("function") };

	repeats_parse(&argp, argc, argv, 0, &top);
	selection_prepare_keys(selection, &top.rows.keys);
	if (top.pause_ms)
		selection_times(selection)->default_ms = WATCH_WINDOW_MS;

	struct timespec pause = { top.pause_ms / MS_PER_SECOND,
				  top.pause_ms % MS_PER_SECOND * NS_PER_MS };
	struct error *err;

	while (!(err = show(&top)) && top.pause_ms && !fflush(stdout))
		nanosleep(&pause, NULL);
	return err;
}

const struct command top_command = { "top", "Show the hottest functions, processes or services",
				     &argp, run };
