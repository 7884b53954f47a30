/* stacklog flame: one self-contained page. */
#include "reports/flame/flame.h"
#include "base/log.h"
#include "cli/command.h"
#include "cli/options/baseline.h"
#include "cli/options/repeats.h"
#include "cli/render/output.h"

struct flame_options {
	struct selection *selection;
	struct baseline *baseline;
	const char *path;
};

static const struct argp_option option_list[] = {
	{ "output", 'o', "FILE", 0,
	  "Write the page here (default: standard output, if redirected)" },
	{ 0 },
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct flame_options *options = state->input;

	if (key == ARGP_KEY_INIT) {
		state->child_inputs[0] = options->selection;
		state->child_inputs[1] = options->baseline;
	} else if (key == 'o') {
		options->path = argument;
	} else if (key == ARGP_KEY_END && !options->path && isatty(STDOUT_FILENO)) {
		argp_error(state, "name the page's file, as in -o flame.html");
	} else {
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp_child children[] = { { &selection_argp }, { &baseline_argp }, { 0 } };

static const struct argp flame_argp = {
	option_list, parse_option, NULL,
	"Write one HTML page that needs no network: a flame graph, a timeline, a table of "
	"functions, and bars that compare processes or ranks. Given something to compare with, "
	"it shows what changed."
	"\vExamples:\n  stacklog flame --at 02:47 --for 10m -o spike.html\n"
	"  stacklog flame --around 14:05 -o deploy.html",
	children
};

/* Also states the window and the quality, as every command does. */
static struct error *collect(const struct query *query, int64_t step_ms, const char *side,
			     struct query_result *out)
{
	struct error *err = query_collect(query, (struct query_detail){ .step_ms = step_ms }, out);

	if (err)
		return err;

	AUTO(memory_release) char *description = query_summary_describe(&out->summary);

	log_note("%s%s", side, description);
	return NULL;
}

/* @base_query is NULL if there is nothing to compare with. */
static struct error *write_page(const struct query *base_query, const struct query *query,
				FILE *out)
{
	AUTO(query_result_release) struct query_result base = { 0 };
	AUTO(query_result_release) struct query_result result = { 0 };
	int64_t step_ms = flame_step(query->window);
	struct error *err = base_query ? collect(base_query, 0, "before: ", &base) : NULL;

	err = err ?: collect(query, step_ms, base_query ? "after: " : "", &result);
	return err ?: flame_write(out, &result, step_ms, base_query ? &base : NULL);
}

static struct error *flame_run(int argc, char **argv)
{
	AUTO(selection_release) struct selection *selection = selection_create();
	AUTO(baseline_release) struct baseline *baseline = baseline_create(selection);
	AUTO(query_release) struct query base = { 0 };
	AUTO(query_release) struct query query = { 0 };
	AUTO(output_release) struct output output = { 0 };
	struct flame_options options = { .selection = selection, .baseline = baseline };

	repeats_parse(&flame_argp, argc, argv, 0, &options);

	bool compares = baseline_is_given(baseline);
	struct error *err = compares ? baseline_open(baseline, &base, &query)
				     : selection_open(selection, &query);

	err = err ?: output_spare_input(options.path, &base);
	err = err ?: output_spare_input(options.path, &query);
	err = err ?: output_open(options.path, OUTPUT_TEXT, &output);
	err = err ?: write_page(compares ? &base : NULL, &query, output.file);
	return err ?: output_commit(&output);
}

const struct command flame_command = { "flame", "Write an interactive flame graph as one HTML page",
				       &flame_argp, flame_run };
