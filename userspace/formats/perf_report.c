/* The layout of `perf report --stdio`, to the column, since scripts parse it. */
#include "formats/report.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "formats/perf_columns.h"
#include "formats/perf_graph.h"
#include "formats/shown.h"

struct column {
	enum perf_key key;
	size_t width;
};

struct table {
	FILE *out;
	const struct query_summary *summary;
	const struct perf_options *options;
	struct perf_columns cells;
	struct tally tally;
	struct column columns[PERF_KEYS];
	size_t column_count;
};

static const char *const titles[PERF_KEYS] = { "Command", "Shared Object", "Symbol",
					       "    Pid:Command", "    Tid:Command" };

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct tally_row *a = left, *b = right;
	const struct table *table = context;
	const struct perf_options *options = table->options;
	int order = options->children ? COMPARE(b->total.weight, a->total.weight) : 0;

	order = order ?: COMPARE(b->self.weight, a->self.weight);
	for (size_t i = 0; !order && i < options->key_count; i++)
		order = strcmp(perf_columns_text(&table->cells, a, options->keys[i]),
			       perf_columns_text(&table->cells, b, options->keys[i]));
	return order;
}

static void keep_rows(struct table *table)
{
	size_t kept = 0;

	array_for_each(row, &table->tally.rows) {
		if (table->cells.place_passes[row->place] &&
		    (table->options->children || row->self.count))
			table->tally.rows.items[kept++] = *row;
	}
	table->tally.rows.count = kept;
	if (kept)
		qsort_r(table->tally.rows.items, kept, sizeof(struct tally_row), compare_rows,
			table);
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
		struct column column = { options->keys[i], strlen(titles[options->keys[i]]) };

		if (!all_single && has_one_value(options, column.key))
			continue;
		array_for_each(row, &table->tally.rows) {
			size_t width =
				shown_width(perf_columns_text(&table->cells, row, column.key));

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

static void write_row(const struct table *table, const struct tally_row *row)
{
	FILE *out = table->out;

	if (table->options->children)
		fprintf(out, "%9.2f%%", percent(table, row->total.weight));
	fprintf(out, "%9.2f%%", percent(table, row->self.weight));
	if (table->options->show_samples)
		fprintf(out, "  %12" PRIu64, row->self.count);
	for (size_t i = 0; i < table->column_count; i++) {
		struct column column = table->columns[i];
		bool is_ragged = column.key == SORT_SYMBOL && i + 1 == table->column_count;

		fputs("  ", out);
		shown_write_padded(out, perf_columns_text(&table->cells, row, column.key),
				   is_ragged ? 0 : column.width);
	}
	fputc('\n', out);
}

static void write_rows(struct table *table, double percent_limit)
{
	const struct perf_options *options = table->options;
	enum graph_order order = options->graph.order;
	AUTO(branches_release)
	struct branches branches = { &table->tally, &table->cells.symbols, table->cells.profile,
				     order == ORDER_DEFAULT ? options->children
							    : order == ORDER_CALLER };
	const struct perf_graph graph = { table->out, options, &branches, table->summary->weight };

	branches_init(&branches);
	array_for_each(row, &table->tally.rows) {
		if (percent(table, (options->children ? row->total : row->self).weight) <
		    percent_limit)
			break;
		write_row(table, row);
		perf_graph_write(&graph, row);
	}
}

void perf_report_write(FILE *out, struct query_result *result, const struct report_options *options)
{
	struct table table = { out, &result->summary, &options->perf };

	perf_columns_build(&table.cells, result, table.options);
	tally_build(&table.tally, result,
		    (struct tally_keys){ table.cells.group_of_thread, table.cells.place_of_frame });
	keep_rows(&table);
	choose_columns(&table);
	if (options->header)
		shown_write_host(out, table.summary);
	shown_write_summary(out, table.summary);
	fputs("#\n", out);
	write_filters(&table);
	write_totals(&table);
	write_titles(&table);
	write_rows(&table, options->percent_limit);
	fputc('\n', out);
	tally_release(&table.tally);
	perf_columns_release(&table.cells);
}
