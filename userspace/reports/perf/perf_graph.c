/* The walks keep their own stacks: a call graph may be deeper than we could recurse. */
#include "reports/perf/perf_graph.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/buffer.h"

static const char open_level[] = "|          ", closed_level[] = "           ";

enum {
	LEVEL_WIDTH = sizeof(open_level) - 1,
	MARGIN_WIDTH = 12,
	ROOT_WIDTH = 3,
	FLAT_WIDTH = 16,
};

/* A branch that waits for its turn. */
struct pending {
	struct branch branch;
	size_t positions_end; /* Where those of its last sibling end. */
	size_t depth;         /* The size of the margin, or the link of its chain, at its fork. */
	uint64_t whole;       /* What its percentage is of. */
	bool is_last;
	bool is_remainder; /* What a fractal graph left out at the fork. */
};

struct drawing {
	const struct perf_graph *graph;
	const struct graph_options *options;
	ARRAY(struct pending) pending;
	struct buffer margin;
};

static void write_value(const struct drawing *drawing, struct amount amount, uint64_t whole)
{
	FILE *out = drawing->graph->out;

	if (drawing->options->value == VALUE_PERCENT)
		fprintf(out, "%.2f%%", whole ? (double)amount.weight * 100.0 / (double)whole : 0);
	else
		fprintf(out, "%" PRIu64,
			drawing->options->value == VALUE_COUNT ? amount.count : amount.weight);
}

static uint64_t least_weight(const struct drawing *drawing, uint64_t fork_weight)
{
	double threshold = drawing->options->threshold;

	if (drawing->options->style == GRAPH_FRACTAL)
		return (uint64_t)ceil((double)fork_weight * threshold / 100);
	return (uint64_t)((double)drawing->graph->total_weight * (threshold / 100));
}

/* Queues the forks that were just kept, the heaviest on top. */
static void queue_forks(struct drawing *drawing, size_t count, struct pending like)
{
	const struct branches *branches = drawing->graph->branches;

	like.positions_end = branches->positions.count;
	while (count) {
		like.branch = branches->forks.items[--count];
		array_push(&drawing->pending, like);
		like.is_last = false;
	}
}

static void queue_level(struct drawing *drawing, struct amount fork)
{
	const struct branches *branches = drawing->graph->branches;
	bool is_fractal = drawing->options->style == GRAPH_FRACTAL;
	size_t count = branches->forks.count, limit = drawing->options->branch_limit;
	struct pending like = { .branch.amount = fork,
				.depth = drawing->margin.size,
				.whole = is_fractal ? fork.weight : drawing->graph->total_weight,
				.is_last = true };

	count = limit && count > limit ? limit : count;
	for (size_t i = 0; i < count; i++)
		amount_subtract(&like.branch.amount, branches->forks.items[i].amount);
	if (is_fractal && count && like.branch.amount.weight) {
		like.is_remainder = true;
		array_push(&drawing->pending, like);
		like.is_remainder = like.is_last = false;
	}
	queue_forks(drawing, count, like);
}

static void write_margin(const struct drawing *drawing, const char *then)
{
	fwrite(drawing->margin.bytes, 1, drawing->margin.size, drawing->graph->out);
	fputs(then, drawing->graph->out);
}

static void write_name(const struct drawing *drawing, uint32_t symbol)
{
	fputs(branches_name(drawing->graph->branches, symbol), drawing->graph->out);
	fputc('\n', drawing->graph->out);
}

/* Moves @branch on by a frame if all of its samples go the same way. Else leaves its forks kept. */
static bool follow_run(struct drawing *drawing, struct branch *branch, size_t positions_end)
{
	struct branches *branches = drawing->graph->branches;

	branches_step(branches, branch);
	branches->positions.count = positions_end;

	bool is_run = branches->forks.count == 1 && branches->onward.count == branch->amount.count;

	branches_keep(branches, is_run ? 0 : least_weight(drawing, branches->onward.weight));
	if (is_run)
		*branch = branches->forks.items[0];
	return is_run;
}

static void write_branch(struct drawing *drawing, struct pending *next)
{
	drawing->margin.size = next->depth;
	if (!next->is_remainder) {
		write_margin(drawing, open_level);
		fputc('\n', drawing->graph->out);
	}
	write_margin(drawing, next->is_last ? " --" : "|--");
	write_value(drawing, next->branch.amount, next->whole);
	fputs(next->is_remainder ? "--[...]\n" : "--", drawing->graph->out);
	if (next->is_remainder)
		return;
	write_name(drawing, next->branch.symbol);
	buffer_append(&drawing->margin, next->is_last ? closed_level : open_level, LEVEL_WIDTH);
	while (follow_run(drawing, &next->branch, next->positions_end)) {
		write_margin(drawing, "");
		write_name(drawing, next->branch.symbol);
	}
	queue_level(drawing, drawing->graph->branches->onward);
}

/* A lone root has no percentage. Returns whether anything was written. */
static bool write_trunk(struct drawing *drawing, struct branch trunk)
{
	const struct perf_options *options = drawing->graph->options;
	bool starts_with_overhead = options->has_overhead_key && !options->keys_before_overhead;
	/* It would repeat the first column. */
	bool skip = !starts_with_overhead && options->keys[0] == SORT_SYMBOL;
	bool has_begun = false;

	do {
		if (skip) {
			skip = false;
			continue;
		}
		write_margin(drawing, has_begun ? "" : "|\n");
		if (!has_begun) {
			write_margin(drawing, "---");
			buffer_append(&drawing->margin, closed_level, ROOT_WIDTH);
		}
		has_begun = true;
		write_name(drawing, trunk.symbol);
	} while (follow_run(drawing, &trunk, 0));
	return has_begun;
}

static void write_tree(struct drawing *drawing)
{
	struct branches *branches = drawing->graph->branches;
	struct amount row = branches->onward;
	bool has_written = false;

	memset(buffer_extend(&drawing->margin, MARGIN_WIDTH), ' ', MARGIN_WIDTH);
	branches_keep(branches, least_weight(drawing, row.weight));
	if (branches->forks.count == 1 && branches->forks.items[0].amount.count == row.count)
		has_written = write_trunk(drawing, branches->forks.items[0]);
	queue_level(drawing, row);
	has_written |= drawing->pending.count > 0;
	while (drawing->pending.count) {
		struct pending next = drawing->pending.items[--drawing->pending.count];

		write_branch(drawing, &next);
	}
	if (has_written)
		fputc('\n', drawing->graph->out);
}

/* One frame of the chains that the flat and folded styles list. Link 0 is before the first. */
struct link {
	size_t before;
	uint32_t symbol;
};

typedef ARRAY(struct link) link_list;

struct chain {
	size_t last_link;
	struct amount amount;
};

static int compare_chains(const void *left, const void *right)
{
	const struct chain *a = left, *b = right;

	return COMPARE(b->amount.weight, a->amount.weight) ?: COMPARE(a->last_link, b->last_link);
}

static void write_chain(const struct drawing *drawing, const link_list *links, struct chain chain)
{
	bool is_flat = drawing->options->style == GRAPH_FLAT;
	AUTO(array_release) ARRAY(uint32_t) symbols = { 0 };
	FILE *out = drawing->graph->out;

	for (size_t link = chain.last_link; link; link = links->items[link].before)
		array_push(&symbols, links->items[link].symbol);
	fputs(is_flat ? closed_level : "", out);
	write_value(drawing, chain.amount, drawing->graph->total_weight);
	for (size_t i = symbols.count; i; i--) {
		if (is_flat)
			fprintf(out, "\n%*s", FLAT_WIDTH, "");
		else
			fputc(i == symbols.count ? ' ' : ';', out);
		for (const char *at = branches_name(drawing->graph->branches, symbols.items[i - 1]);
		     *at; at++)
			fputc(*at == ';' && !is_flat ? ':' : *at, out);
	}
	fputs(is_flat ? "\n\n" : "\n", out);
}

static void write_chains(struct drawing *drawing)
{
	struct branches *branches = drawing->graph->branches;
	size_t limit = drawing->options->branch_limit ?: INT64_MAX;
	uint64_t least = least_weight(drawing, 0);
	AUTO(array_release) link_list links = { 0 };
	AUTO(array_release) ARRAY(struct chain) chains = { 0 };

	array_push(&links, (struct link){ 0 });
	for (;;) {
		branches_keep(branches, least);
		queue_forks(drawing, branches->forks.count,
			    (struct pending){ .depth = links.count - 1 });
		if (!drawing->pending.count)
			break;

		struct pending next = drawing->pending.items[--drawing->pending.count];
		struct chain ending = { links.count, next.branch.amount };

		array_push(&links, (struct link){ next.depth, next.branch.symbol });
		branches_step(branches, &next.branch);
		branches->positions.count = next.positions_end;
		amount_subtract(&ending.amount, branches->onward);
		if (ending.amount.count && ending.amount.weight >= least)
			array_push(&chains, ending);
	}
	array_sort(&chains, compare_chains);
	for (size_t i = 0; i < chains.count && i < limit; i++)
		write_chain(drawing, &links, chains.items[i]);
}

void perf_graph_write(const struct perf_graph *graph, const struct table_row *row, uint64_t weight)
{
	struct drawing drawing = { graph, &graph->options->graph };
	enum graph_style style = drawing.options->style;

	if (style == GRAPH_NONE || weight < least_weight(&drawing, weight))
		return;
	branches_start(graph->branches, row, graph->options->children);
	if (style == GRAPH_FLAT || style == GRAPH_FOLDED)
		write_chains(&drawing);
	else
		write_tree(&drawing);
	array_release(&drawing.pending);
	buffer_release(&drawing.margin);
}
