/* The commands callers and callees, which differ only in direction. */
#include <inttypes.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/options/option.h"
#include "cli/options/repeats.h"
#include "cli/options/selection.h"
#include "cli/render/columns.h"
#include "cli/render/json.h"
#include "cli/render/terminal.h"
#include "query/calls.h"
#include "query/no_match.h"

enum {
	DEFAULT_DEPTH = 32,
	/* Each level nests JSON twice, and common parsers stop at about a thousand. */
	DEPTH_MOST = 400,
};

#define DEFAULT_LEAST_SHARE 0.01

struct request {
	struct selection *selection;
	enum call_direction direction;
	const char *function;
	size_t depth;
	double least_share; /* Of the function's own total. */
	bool json;
	const char *hint; /* Set if there are samples, but none in the function. */
};

/* The tree of one function. */
struct view {
	const struct request *request;
	const struct calls *calls;
	uint64_t function_weight;
};

enum {
	OPTION_DEPTH = 0x100,
	OPTION_PERCENT_LIMIT,
	OPTION_JSON,
};

static const struct argp_option options[] = {
	{ "depth", OPTION_DEPTH, "N", 0, "Follow this many calls, up to 400 (default: 32)" },
	{ "percent-limit", OPTION_PERCENT_LIMIT, "PERCENT", 0,
	  "Leave out branches with less of the function's time than this (default: 1)" },
	{ "json", OPTION_JSON, NULL, 0, "Write JSON" },
	{ 0 },
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct request *request = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = request->selection;
	else if (key == ARGP_KEY_ARG && !request->function)
		request->function = argument;
	else if (key == ARGP_KEY_NO_ARGS)
		argp_error(state, "which function? Give its name, as stacklog top shows it");
	else if (key == OPTION_DEPTH)
		request->depth = option_integer("depth", argument, 1, DEPTH_MOST);
	else if (key == OPTION_PERCENT_LIMIT)
		request->least_share = option_percent("percent-limit", argument) / 100;
	else if (key == OPTION_JSON)
		request->json = true;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

#define FUNCTION_HELP " FUNCTION is a name as top shows it, or a glob."

static const struct argp_child children[] = { { &selection_argp }, { 0 } };

static const struct argp parsers[] = {
	[CALLERS] = { options, parse_option, "FUNCTION",
		      "Show who calls a function, who calls those, and so on." FUNCTION_HELP
		      "\vExample:\n  stacklog callers malloc --since 10m --comm nginx",
		      children },
	[CALLEES] = { options, parse_option, "FUNCTION",
		      "Show what a function calls, what those call, and so on." FUNCTION_HELP
		      "\vExample:\n  stacklog callees main --at 02:47 --depth 3",
		      children },
};

/* Returns the first of @node and its later siblings that is shown, or 0. */
static uint32_t next_shown(const struct view *view, uint32_t node)
{
	const struct call_node *entry = call_tree_node(&view->calls->tree, node);
	double least = view->request->least_share * (double)view->function_weight;

	/* The mark of the depth has no siblings, and those of any other node only get lighter. */
	return node && call_tree_edge(&view->calls->tree, node).key != CALL_CUT &&
			       (double)entry->amount.weight >= least
		       ? node
		       : 0;
}

static json_t *json_of_node(const struct view *view, uint32_t node)
{
	const struct calls *calls = view->calls;
	const struct call_node *entry = call_tree_node(&calls->tree, node);
	uint32_t key = call_tree_edge(&calls->tree, node).key;
	json_t *object, *branches = json_array();

	if (key == CALL_TRUNCATED)
		object = json_pack("{ss sn}", "function", "[truncated]", "dso");
	else
		object = json_of_group(calls->grouping, (struct group){ .place = key },
				       json_object());
	json_object_set_new(object, "total", json_integer((json_int_t)entry->amount.count));
	if (view->request->direction == CALLEES)
		json_object_set_new(
			object, "self",
			json_integer((json_int_t)call_tree_self(&calls->tree, node).count));
	json_object_set_new(object, "total_share",
			    json_real(query_share(&calls->summary, entry->amount.weight)));
	json_object_set_new(object, "total_cores",
			    json_of_cores(&calls->summary, entry->amount.weight));
	json_set_amount(object, "total_", &calls->summary.stream, entry->amount.weight);
	for (uint32_t child = entry->first_child; next_shown(view, child);
	     child = call_tree_node(&calls->tree, child)->next_sibling)
		json_array_append_new(branches, json_of_node(view, child));
	json_object_set_new(object, view->request->direction == CALLERS ? "callers" : "callees",
			    branches);
	return object;
}

static void print_name(const struct calls *calls, uint32_t key)
{
	if (key == CALL_TRUNCATED) {
		puts("[truncated]");
		return;
	}

	struct group group = { .place = key };
	AUTO(memory_release)
	char *function = text_escape(grouping_value(calls->grouping, group, 0));
	AUTO(memory_release) char *dso = text_escape(grouping_value(calls->grouping, group, 1));

	printf("%s  %s%s%s\n", function, terminal_style(STYLE_FAINT), dso,
	       terminal_style(STYLE_PLAIN));
}

/* @lead comes before the node's name, and @indent before the leads of its children. */
static void print_node(const struct view *view, uint32_t node, const char *lead, const char *indent)
{
	const struct calls *calls = view->calls;
	const struct call_node *entry = call_tree_node(&calls->tree, node);

	printf("%6.1f%%", 100 * query_share(&calls->summary, entry->amount.weight));
	if (view->request->direction == CALLEES)
		printf(" %6.1f%%", 100 * query_share(&calls->summary,
						     call_tree_self(&calls->tree, node).weight));
	columns_print_amount(&calls->summary.stream, entry->amount.weight);
	printf(" %8" PRIu64 "  %s", entry->amount.count, lead);
	print_name(calls, call_tree_edge(&calls->tree, node).key);
	for (uint32_t next, child = next_shown(view, entry->first_child); child; child = next) {
		next = next_shown(view, call_tree_node(&calls->tree, child)->next_sibling);

		AUTO(memory_release)
		char *own = string_format("%s%s", indent, next ? "|- " : "`- ");
		AUTO(memory_release)
		char *below = string_format("%s%s", indent, next ? "| " : "  ");

		print_node(view, child, own, below);
	}
}

static void print_heading(const struct request *request, const struct calls *calls)
{
	AUTO(memory_release) char *name = text_escape(request->function);

	columns_print_summary("", &calls->summary);
	if (call_tree_node(&calls->tree, CALL_ROOT)->first_child)
		printf("\n%s  TOTAL%s%s  SAMPLES  FUNCTION, THEN %s%s\n",
		       terminal_style(STYLE_BOLD), request->direction == CALLEES ? "    SELF" : "",
		       columns_amount_heading(&calls->summary.stream),
		       request->direction == CALLEES ? "WHAT IT CALLS" : "WHO CALLS IT",
		       terminal_style(STYLE_PLAIN));
	else if (calls->summary.samples)
		printf("\nThere is no match: no stack holds a function named '%s'. For a part of a "
		       "name, give '*%s*'.\nThe %s\n",
		       name, name, request->hint);
}

static void print(const struct request *request, const struct calls *calls)
{
	json_t *functions = request->json ? json_array() : NULL;
	uint32_t first = call_tree_node(&calls->tree, CALL_ROOT)->first_child;

	if (!functions)
		print_heading(request, calls);
	for (uint32_t node = first; node; node = call_tree_node(&calls->tree, node)->next_sibling) {
		struct view view = { request, calls,
				     call_tree_node(&calls->tree, node)->amount.weight };

		if (functions)
			json_array_append_new(functions, json_of_node(&view, node));
		else
			print_node(&view, node, "", "");
	}
	if (functions) {
		json_t *document = json_of_summary(&calls->summary);

		if (request->hint)
			json_object_update_new(document, json_pack("{ss ss}", "empty", "no_match",
								   "hint", request->hint));
		json_object_set_new(document, "functions", functions);
		json_print(document);
	}
}

static struct error *describe_nearest(const struct query *query, const char *function, char **out)
{
	AUTO(nearest_release) struct nearest nearest = { .wanted = function };
	struct error *err = no_match_offer(query, "function", &nearest);
	AUTO(memory_release) char *names = nearest_describe(&nearest);

	*out = text_escape(names ?: "");
	return err;
}

static struct error *run(int argc, char **argv, enum call_direction direction)
{
	AUTO(selection_release) struct selection *selection = selection_create();
	AUTO(query_release) struct query query = { 0 };
	AUTO(calls_release) struct calls calls = { 0 };
	struct request request = { selection, direction, .depth = DEFAULT_DEPTH,
				   .least_share = DEFAULT_LEAST_SHARE };

	repeats_parse(&parsers[direction], argc, argv, 0, &request);

	struct error *err =
		selection_open(selection, &query)
			?: calls_build(&query, request.function, direction, request.depth, &calls);

	if (err)
		return err;

	AUTO(memory_release) char *hint = NULL;

	if (calls.summary.samples && !call_tree_node(&calls.tree, CALL_ROOT)->first_child)
		err = describe_nearest(&query, request.function, &hint);
	request.hint = hint;
	if (!err)
		print(&request, &calls);
	return err;
}

static struct error *run_callers(int argc, char **argv)
{
	return run(argc, argv, CALLERS);
}

static struct error *run_callees(int argc, char **argv)
{
	return run(argc, argv, CALLEES);
}

const struct command callers_command = { "callers", "Show who calls a function", &parsers[CALLERS],
					 run_callers };
const struct command callees_command = { "callees", "Show what a function calls", &parsers[CALLEES],
					 run_callees };
