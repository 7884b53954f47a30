/* The layout of `perf report --stdio`, to the column, since scripts parse it. */
#include "reports/report.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "formats/shown.h"
#include "reports/perf/perf_columns.h"
#include "reports/perf/perf_graph.h"
#include "reports/perf/perf_max_stack.h"

enum {
	MARK_WIDTH = 4,
	LINES_AHEAD = 8,
};

struct column {
	enum perf_key key;
	size_t cell;
	size_t width;
};

/* A row of the breakdown, with what sorting and writing need at hand. */
struct line {
	uint64_t weight; /* That of its first column. */
	uint64_t self_weight;
	const char *cells[PERF_KEYS]; /* In the order of the sort keys. */
	const char *mark;
	const struct table_row *row;
};

struct table {
	FILE *out;
	const struct query_summary *summary;
	const struct perf_options *options;
	struct perf_columns cells;
	struct breakdown breakdown;
	ARRAY(struct line) lines;
	struct column columns[PERF_KEYS];
	size_t column_count;
	char shares[32];
};

static const char *const titles[PERF_KEYS] = { "Command", "Shared Object", "Symbol",
					       "    Pid:Command", "    Tid:Command" };

static int compare_cells(const struct line *a, const struct line *b, size_t count)
{
	int order = 0;

	for (size_t i = 0; !order && i < count; i++)
		order = a->cells[i] == b->cells[i] ? 0 : strcmp(a->cells[i], b->cells[i]);
	return order;
}

static int compare_lines(const void *left, const void *right, void *context)
{
	const struct perf_options *options = context;
	const struct line *a = left, *b = right;
	int order = options->children ? COMPARE(b->weight, a->weight) : 0;

	order = order ?: compare_cells(a, b, options->keys_before_overhead);
	order = order ?: COMPARE(b->self_weight, a->self_weight);
	return order ?: compare_cells(a, b, options->key_count);
}

static void add_lines(struct table *table)
{
	const struct perf_options *options = table->options;

	array_reserve(&table->lines, table->breakdown.rows.count);
	array_for_each(row, &table->breakdown.rows) {
		struct amount first = options->children ? row->total : row->self;
		struct line line = { first.weight, row->self.weight, .row = row };

		if (!first.count || !table->cells.place_passes[row->group.place])
			continue;
		for (size_t i = 0; i < options->key_count; i++)
			line.cells[i] = perf_columns_text(&table->cells, row, options->keys[i]);
		line.mark = perf_columns_mark(&table->cells, row);
		array_push(&table->lines, line);
	}
}

static bool has_one_value(const struct perf_options *options, enum perf_key key)
{
	return options->filters[key] && !strchr(options->filters[key], ',');
}

/* A key that is filtered to one value has no column, unless that would leave none. */
static void choose_columns(struct table *table)
{
	const struct perf_options *options = table->options;
	bool all_single = true;

	for (size_t i = 0; i < options->key_count; i++)
		all_single &= has_one_value(options, options->keys[i]);
	for (size_t i = 0; i < options->key_count; i++) {
		struct column column = { options->keys[i], i, strlen(titles[options->keys[i]]) };

		if (!all_single && has_one_value(options, column.key))
			continue;
		array_for_each(line, &table->lines) {
			if (line > table->lines.items && line->cells[i] == line[-1].cells[i])
				continue;

			size_t width = shown_width(line->cells[i]) +
				       (column.key == SORT_SYMBOL ? MARK_WIDTH : 0);

			column.width = MAX(column.width, width);
		}
		table->columns[table->column_count++] = column;
	}
}

static void write_filters(const struct table *table)
{
	static const char *const names[] = { "comm", "dso", "symbol" };

	for (enum perf_key key = SORT_COMM; key <= SORT_SYMBOL; key++) {
		if (has_one_value(table->options, key)) {
			AUTO(memory_release)
			char *value = text_escape(table->options->filters[key]);

			fprintf(table->out, "# %s: %s\n", names[key], value);
		}
	}
}

static void write_totals(const struct table *table)
{
	const struct query_summary *summary = table->summary;
	AUTO(memory_release) char *event = text_escape(summary->stream.event);
	uint64_t samples = summary->samples;
	const char *unit = " KMG";

	for (; samples > 1000 && unit[1]; unit++)
		samples /= 1000;
	fprintf(table->out,
		"#\n# Total Lost Samples: %" PRIu64 "\n#\n# Samples: %" PRIu64 "%c of event '%s'\n"
		"# Event count (approx.): %" PRIu64 "\n#\n",
		summary->lost, samples, *unit, event, summary->weight);
}

static void write_titles(const struct table *table)
{
	const struct perf_options *options = table->options;
	FILE *out = table->out;

	fputs(options->children ? "# Children      Self" : "# Overhead", out);
	fputs(options->show_samples ? "       Samples" : "", out);
	for (size_t i = 0; i < table->column_count; i++) {
		fputs("  ", out);
		shown_write_padded(out, titles[table->columns[i].key], table->columns[i].width);
	}
	fputs(options->children ? "\n# ........  ........" : "\n# ........", out);
	fputs(options->show_samples ? "  ............" : "", out);
	for (size_t i = 0; i < table->column_count; i++) {
		fputs("  ", out);
		for (size_t dot = 0; dot < table->columns[i].width; dot++)
			fputc('.', out);
	}
	fputs("\n#\n", out);
}

static double percent(const struct table *table, uint64_t weight)
{
	return table->summary->weight ? 100.0 * (double)weight / (double)table->summary->weight : 0;
}

static void write_line(struct table *table, const struct line *line)
{
	FILE *out = table->out;

	/* Most rows are a long tail of equal shares, and formatting those is most of the work. */
	if (line == table->lines.items || line->weight != line[-1].weight ||
	    line->self_weight != line[-1].self_weight)
		snprintf(table->shares, sizeof(table->shares),
			 table->options->children ? "%9.2f%%%9.2f%%" : "%9.2f%%",
			 percent(table, line->weight), percent(table, line->self_weight));
	fputs_unlocked(table->shares, out);
	if (table->options->show_samples)
		fprintf(out, "  %12" PRIu64, line->row->self.count);
	for (size_t i = 0; i < table->column_count; i++) {
		struct column column = table->columns[i];

		fputs_unlocked("  ", out);
		if (column.key == SORT_SYMBOL) {
			fputs_unlocked(line->mark, out);
			column.width = i + 1 == table->column_count ? 0 : column.width - MARK_WIDTH;
		}
		shown_write_padded(out, line->cells[column.cell], column.width);
	}
	putc_unlocked('\n', out);
}

static void write_lines(struct table *table, double percent_limit)
{
	const struct perf_options *options = table->options;
	AUTO(branches_release)
	struct branches branches = { &table->breakdown, &table->cells.symbols, table->cells.profile,
				     perf_starts_at_callers(options) };
	const struct perf_graph graph = { table->out, options, &branches, table->summary->weight };
	const struct line *end = table->lines.items + table->lines.count;

	branches_init(&branches);
	array_for_each(line, &table->lines) {
		if (percent(table, line->weight) < percent_limit)
			continue;
		/* Sorting has scattered the names. */
		for (size_t i = 0; end - line > LINES_AHEAD && i < options->key_count; i++)
			__builtin_prefetch(line[LINES_AHEAD].cells[i]);
		write_line(table, line);
		perf_graph_write(&graph, line->row, line->weight);
	}
}

void perf_report_write(FILE *out, struct query_result *result, const struct report_options *options)
{
	struct table table = { out, &result->summary, &options->perf };

	perf_columns_build(&table.cells, result, table.options);
	if (table.options->max_stack)
		perf_limit_stacks(result, table.options);
	breakdown_build(
		&table.breakdown, result,
		(struct breakdown_keys){ table.cells.group_of_thread, table.cells.place_of_frame });
	add_lines(&table);
	choose_columns(&table);
	qsort_r(table.lines.items, table.lines.count, sizeof(struct line), compare_lines,
		(void *)table.options);
	if (options->header)
		shown_write_host(out, table.summary);
	shown_write_summary(out, table.summary);
	fputs("#\n", out);
	write_filters(&table);
	write_totals(&table);
	write_titles(&table);
	write_lines(&table, options->percent_limit);
	fputc('\n', out);
	array_release(&table.lines);
	breakdown_release(&table.breakdown);
	perf_columns_release(&table.cells);
}
