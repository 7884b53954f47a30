/* The text of TAU's pprof, without its counts of calls, which sampling cannot give. */
#include "reports/report.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "formats/shown.h"
#include "reports/shown_symbols.h"
#include "reports/tau/tau_nodes.h"

static const char rule[] = "---------------------------------------------------------------------"
			   "------------------\n";

struct document {
	FILE *out;
	const struct profile *profile;
	struct shown_symbols symbols;
	double percent_limit;
	const char *unit;
	double unit_weight;
};

/* The rows of one thread, or of all. */
struct block {
	struct table_row *rows;
	size_t count;
	uint64_t weight;
	size_t divisor;
};

static const char *row_name(const struct document *document, const struct table_row *row)
{
	return profile_string(document->profile,
			      shown_symbols_at(&document->symbols, row->group.place)->name);
}

static int compare_rows(const void *left, const void *right, void *document)
{
	const struct table_row *a = left, *b = right;

	return COMPARE(b->total.weight, a->total.weight) ?:
	       COMPARE(b->self.weight, a->self.weight)   ?:
		       strcmp(row_name(document, a), row_name(document, b));
}

static void write_block(struct document *document, struct block block)
{
	double unit = document->unit_weight * (double)block.divisor;

	qsort_r(block.rows, block.count, sizeof(*block.rows), compare_rows, document);
	fprintf(document->out, "%s%%Time    Exclusive    Inclusive Name\n%18s %7s %s\n%s", rule,
		document->unit, "total", document->unit, rule);
	for (const struct table_row *row = block.rows; row < block.rows + block.count; row++) {
		double percent =
			block.weight ? 100 * (double)row->total.weight / (double)block.weight : 0;

		if (!row->total.count || percent < document->percent_limit)
			break;
		fprintf(document->out, "%5.1f %12.1f %12.1f %s\n", percent,
			(double)row->self.weight / unit, (double)row->total.weight / unit,
			row_name(document, row));
	}
}

/* A line for each node, so that the odd one shows before any table is read. */
static void write_overview(const struct document *document, const struct tau_nodes *nodes,
			   uint64_t total)
{
	const struct tau_thread *threads = nodes->threads.items;
	size_t count = nodes->threads.count, node_count = 0;

	for (size_t i = 0; i < count; i++)
		node_count += !threads[i].number;
	fprintf(document->out, "#\n# %5s %12s %8s  process\n", "node", document->unit, "of mean");
	for (size_t i = 0; i < count;) {
		const struct tau_thread *first = &threads[i];
		AUTO(memory_release)
		char *name = text_escape(profile_string(document->profile, first->name));
		AUTO(memory_release)
		char *host = text_escape(profile_string(document->profile, first->host));
		double weight = 0;

		for (; i < count && threads[i].node == first->node; i++)
			weight += (double)threads[i].amount.weight;
		fprintf(document->out, "# %5" PRIu32 " %12.1f %7.2fx  %s, pid %" PRIu32 "%s%s\n",
			first->node, weight / document->unit_weight,
			total ? weight * (double)node_count / (double)total : 0, name, first->pid,
			*host ? " on " : "", host);
	}
}

static void write_notes(const struct document *document, const struct tau_nodes *nodes,
			const struct stream *stream)
{
	AUTO(memory_release) char *event = text_escape(stream->event);

	if (stream->event_kind == EVENT_CPU)
		fputs("# Times are sampled CPU time, not wall time.", document->out);
	else if (stream->event_kind == EVENT_WAIT)
		fprintf(document->out, "# Times are sampled %s time.", event);
	else if (stream->event_kind == EVENT_MEMORY)
		fputs("# Figures are sampled bytes of memory growth, not time.", document->out);
	else
		fprintf(document->out, "# Figures are sampled counts of %s, not time.", event);
	fputs(" The mean is over threads.\n", document->out);
	if (!nodes->has_ranks)
		fputs("# Each process is a node: no sample has a rank (see record --label-env).\n",
		      document->out);
	if (nodes->unranked)
		fprintf(document->out, "# Left out, as they have no rank: %" PRIu64 " samples.\n",
			nodes->unranked);
}

static void write_blocks(struct document *document, const struct tau_nodes *nodes,
			 const struct breakdown *breakdown)
{
	size_t symbol_count = document->symbols.symbols.count;
	AUTO(memory_release)
	struct table_row *sums = memory_allocate(symbol_count, sizeof(*sums));
	struct block all = { sums, symbol_count, .divisor = 1 };
	struct table_row *row = breakdown->rows.items, *end = row + breakdown->rows.count;

	array_for_each(thread, &nodes->threads)
		all.weight += thread->amount.weight;
	write_overview(document, nodes, all.weight);
	for (uint32_t group = 0; group < nodes->threads.count; group++) {
		const struct tau_thread *thread = &nodes->threads.items[group];
		struct block block = { row, .weight = thread->amount.weight, .divisor = 1 };

		for (; row < end && row->group.owner == group; row++, block.count++) {
			sums[row->group.place].group.place = row->group.place;
			amount_add(&sums[row->group.place].self, row->self);
			amount_add(&sums[row->group.place].total, row->total);
		}
		fprintf(document->out, "\nNODE %" PRIu32 ";CONTEXT 0;THREAD %" PRIu32 ":\n",
			thread->node, thread->number);
		write_block(document, block);
	}
	fputs("\nFUNCTION SUMMARY (total):\n", document->out);
	write_block(document, all);
	all.divisor = nodes->threads.count;
	fputs("\nFUNCTION SUMMARY (mean):\n", document->out);
	write_block(document, all);
}

void tau_write(FILE *out, struct query_result *result, const struct report_options *options)
{
	bool is_time = unit_of(&result->summary.stream)->is_time;
	struct document document = { out, result->profile, .percent_limit = options->percent_limit,
				     .unit = is_time ? "msec" : "counts",
				     .unit_weight = is_time ? NS_PER_MS : 1 };
	AUTO(tau_nodes_release) struct tau_nodes nodes = { 0 };
	AUTO(breakdown_release) struct breakdown breakdown = { 0 };

	if (options->header)
		shown_write_host(out, &result->summary);
	shown_write_summary(out, &result->summary);
	if (!result->samples.count)
		return;
	tau_nodes_build(&nodes, result);
	shown_symbols_build(&document.symbols, result->profile, OVERLOADS_MERGED);
	breakdown_build(
		&breakdown, result,
		(struct breakdown_keys){ nodes.group_of_thread, document.symbols.of_frame });
	write_notes(&document, &nodes, &result->summary.stream);
	write_blocks(&document, &nodes, &breakdown);
	shown_symbols_release(&document.symbols);
}
