/* stacklog status: what a store holds, and how its agent is doing. */
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/options/repeats.h"
#include "cli/options/window_options.h"
#include "cli/render/json.h"
#include "formats/prometheus.h"
#include "query/moment.h"
#include "query/query.h"
#include "store/writer.h"

enum {
	OPTION_STORE = 256,
	OPTION_FORMAT,
	OPTION_JSON,
};

struct status {
	const char *path;
	struct store_summary summary;
	int64_t thinned_until_ms;
	struct store_counts counts;
	bool has_window; /* The counts are of @window, and not of the store's whole life. */
	struct window window;
	bool has_span;
	bool has_interval;
	bool has_agent;     /* An import has intervals, but no agent behind them. */
	double age_seconds; /* Of the newest interval's end. */
	double agent_cores; /* In the newest interval. */
};

typedef ARRAY(struct status) status_list;

struct request {
	status_list stores;
	struct window_options times;
	void (*print)(const status_list *stores);
};

static double seconds(int64_t milliseconds)
{
	return (double)milliseconds / MS_PER_SECOND;
}

static double cores(uint64_t cpu_ns, uint64_t milliseconds)
{
	return milliseconds ? (double)cpu_ns / NS_PER_MS / (double)milliseconds : 0;
}

static void count_interval(void *context, const struct interval *interval)
{
	struct store_counts *counts = context;

	counts->agent_cpu_ns += interval->agent_cpu_ns;
	for (int counter = 0; counter < COUNTERS; counter++)
		counts->counters[counter] += interval->counters[counter];
}

/* Replaces all counts but the newest interval, which tells how the agent is doing now. */
static struct error *count_window(struct status *status, struct store *store)
{
	AUTO(filter_release) struct filter *none = filter_create();
	const struct query query = { .stores = { .items = &store, .count = 1 },
				     .window = status->window,
				     .filter = none };
	const struct query_sink sink = { .context = &status->counts, .interval = count_interval };
	struct query_summary summary;

	status->counts = (struct store_counts){ .newest = status->counts.newest };

	struct error *err = query_run(&query, &sink, &summary);

	status->counts.samples = summary.samples;
	status->counts.recorded_ms = summary.recorded_ms;
	return err;
}

static struct error *look(struct status *status, const struct window_options *times, int64_t now_ms)
{
	AUTO(store_release) struct store *store = NULL;
	const struct interval *newest = &status->counts.newest;

	struct error *err = store_open(status->path, &store) ?: store_count(store, &status->counts) ?: store_thinned_until(store, &status->thinned_until_ms);
	if (err)
		return err;
	status->summary = *store_summary(store);
	status->has_span = status->summary.span.since_ms < status->summary.span.until_ms;
	status->has_interval = newest->until_ms != 0;
	status->has_agent = newest->agent_memory_bytes || newest->agent_cpu_ns;
	status->age_seconds = seconds(now_ms - newest->until_ms);
	status->agent_cores = cores(newest->agent_cpu_ns, newest->until_ms - newest->since_ms);
	status->has_window = window_is_given(times);
	if (!status->has_window)
		return NULL;
	return window_settle(times, status->summary.span, now_ms, &status->window)
		       ?: count_window(status, store);
}

static void print_counters(const char *heading, const uint64_t *counters, int first, int end)
{
	for (int counter = first; counter < end; counter++) {
		if (counter_name(counter))
			printf("%-9s%-18s %" PRIu64 "\n", counter == first ? heading : "",
			       counter_name(counter), counters[counter]);
	}
}

static void print_holdings(const struct status *status)
{
	const struct store_summary *summary = &status->summary;
	AUTO(memory_release) char *path = text_escape(status->path);
	AUTO(memory_release)
	char *span = moment_format_range(summary->span.since_ms, summary->span.until_ms);

	printf("Store    %s%s\n", path, summary->is_single_file ? " (an exported slice)" : "");
	printf("Span     %s\n", status->has_span ? span : "nothing recorded yet");
	if (summary->expired_until_ms)
		printf("Expired  up to %s\n",
		       moment_format(summary->expired_until_ms, "%F %T %Z").text);
	if (status->thinned_until_ms)
		printf("Thinned  up to %s\n",
		       moment_format(status->thinned_until_ms, "%F %T %Z").text);
	printf("Size     ");
	fputs(unit_format_bytes(summary->bytes).text, stdout);
	printf(" in %zu segment%s\n", summary->segments, summary->segments == 1 ? "" : "s");
}

static void print_agent(const struct status *status)
{
	const struct store_counts *counts = &status->counts;

	printf("Agent    %s", status->summary.has_writer ? "writing" : "not running");
	if (status->has_interval)
		printf("; last flush at %s",
		       moment_format(counts->newest.until_ms, "%F %T %Z").text);
	if (status->has_interval && status->summary.has_writer)
		printf(", %.0f s ago", status->age_seconds);
	putchar('\n');
	if (!status->has_agent)
		return;
	printf("Cost     %.2f%% of a core (%.2f%% on average) and ", 100 * status->agent_cores,
	       100 * cores(counts->agent_cpu_ns, counts->recorded_ms));
	fputs(unit_format_bytes(counts->newest.agent_memory_bytes).text, stdout);
	puts(" of memory");
}

static void print_period(const struct status *status)
{
	struct window window = status->window;
	AUTO(memory_release) char *range = moment_format_range(window.since_ms, window.until_ms);

	if (status->has_window)
		printf("\nFrom %s:\nRecorded %s of %s\n", range,
		       moment_format_duration((int64_t)status->counts.recorded_ms).text,
		       moment_format_duration(window.until_ms - window.since_ms).text);
	else
		printf("\nSince the store was made:\n");
}

static void print_text(const status_list *stores)
{
	array_for_each(status, stores) {
		const uint64_t *counters = status->counts.counters;

		if (status != stores->items)
			putchar('\n');
		print_holdings(status);
		print_agent(status);
		print_period(status);
		printf("Samples  %" PRIu64 " stored, %" PRIu64 " lost\n", status->counts.samples,
		       counters_lost(counters));
		print_counters("Lost", counters, 0, FIRST_OTHER_COUNTER);
		print_counters("Other", counters, FIRST_OTHER_COUNTER, COUNTERS);
	}
}

static json_t *json_of_counters(const uint64_t *counters, int first, int end)
{
	json_t *object = json_object();

	for (int counter = first; counter < end; counter++) {
		if (counter_name(counter))
			json_object_set_new(object, counter_name(counter),
					    json_integer((json_int_t)counters[counter]));
	}
	return object;
}

static json_t *json_of_time_if(bool is_known, int64_t moment)
{
	return is_known ? json_of_time(moment) : json_null();
}

static json_t *json_of_agent(const struct status *status)
{
	if (!status->has_agent)
		return json_null();
	return json_pack("{sf sf sI}", "cores", status->agent_cores, "cpu_seconds",
			 (double)status->counts.agent_cpu_ns / NS_PER_SECOND, "memory_bytes",
			 (json_int_t)status->counts.newest.agent_memory_bytes);
}

static json_t *json_of_window(const struct status *status)
{
	if (!status->has_window)
		return NULL;
	return json_pack("{so so}", "since", json_of_time(status->window.since_ms), "until",
			 json_of_time(status->window.until_ms));
}

static void print_json(const status_list *stores)
{
	array_for_each(status, stores) {
		const struct store_summary *summary = &status->summary;
		const struct store_counts *counts = &status->counts;

		json_print(json_pack(
			"{so so so so so sI sI sb so so so sI sf so so so*}", "store",
			json_of_name(status->path), "since",
			json_of_time_if(status->has_span, summary->span.since_ms), "until",
			json_of_time_if(status->has_span, summary->span.until_ms), "expired_until",
			json_of_time_if(summary->expired_until_ms, summary->expired_until_ms),
			"thinned_until",
			json_of_time_if(status->thinned_until_ms, status->thinned_until_ms),
			"bytes", (json_int_t)summary->bytes, "segments",
			(json_int_t)summary->segments, "writing", summary->has_writer, "last_flush",
			json_of_time_if(status->has_interval, counts->newest.until_ms),
			"age_seconds",
			status->has_interval ? json_real(status->age_seconds) : json_null(),
			"agent", json_of_agent(status), "samples", (json_int_t)counts->samples,
			"recorded_seconds", (double)counts->recorded_ms / MS_PER_SECOND, "lost",
			json_of_counters(counts->counters, 0, FIRST_OTHER_COUNTER), "counters",
			json_of_counters(counts->counters, FIRST_OTHER_COUNTER, COUNTERS), "window",
			json_of_window(status)));
	}
}

struct metric {
	const char *name;
	const char *help;
	bool is_known;
	double value;
};

#define METRICS 11

static struct metric metric_of(const struct status *status, size_t index)
{
	const struct store_summary *summary = &status->summary;
	const struct store_counts *counts = &status->counts;
	const struct metric metrics[METRICS] = {
		{ "store_oldest_timestamp_seconds", "Start of the stored span.", status->has_span,
		  seconds(summary->span.since_ms) },
		{ "store_newest_timestamp_seconds", "End of the stored span.", status->has_span,
		  seconds(summary->span.until_ms) },
		{ "store_bytes", "Size of the store.", true, (double)summary->bytes },
		{ "store_segments", "Segments in the store.", true, (double)summary->segments },
		{ "agent_writing", "Whether an agent holds the store.", true, summary->has_writer },
		{ "last_flush_timestamp_seconds", "End of the last interval written.",
		  status->has_interval, seconds(counts->newest.until_ms) },
		{ "agent_cores", "Cores that the agent used in that interval.", status->has_agent,
		  status->agent_cores },
		{ "agent_memory_bytes", "Memory of the agent, with its BPF maps.",
		  status->has_agent, (double)counts->newest.agent_memory_bytes },
		{ "agent_cpu_seconds_total", "CPU time of the agent and its helpers.", true,
		  (double)counts->agent_cpu_ns / NS_PER_SECOND },
		{ "recorded_seconds_total", "Time recorded.", true,
		  (double)counts->recorded_ms / MS_PER_SECOND },
		{ "samples_total", "Samples stored.", true, (double)counts->samples },
	};

	return metrics[index];
}

static void print_counter_family(const status_list *stores, const char *name, const char *label,
				 int first, int end)
{
	array_for_each(status, stores) {
		for (int counter = first; counter < end; counter++) {
			if (counter_name(counter))
				prometheus_sample(
					stdout, name,
					PROMETHEUS_LABELS({ "store", status->path },
							  { label, counter_name(counter) }),
					(double)status->counts.counters[counter]);
		}
	}
}

static void print_prometheus(const status_list *stores)
{
	for (size_t index = 0; index < METRICS; index++) {
		array_for_each(status, stores) {
			struct metric metric = metric_of(status, index);

			if (status == stores->items)
				prometheus_family(stdout, metric.name, metric.help);
			if (metric.is_known)
				prometheus_sample(stdout, metric.name,
						  PROMETHEUS_LABELS({ "store", status->path }),
						  metric.value);
		}
	}
	prometheus_family(stdout, "lost_samples_total", "Samples lost, by reason.");
	print_counter_family(stores, "lost_samples_total", "reason", 0, FIRST_OTHER_COUNTER);
	prometheus_family(stdout, "agent_events_total", "Other things that the agent counts.");
	print_counter_family(stores, "agent_events_total", "event", FIRST_OTHER_COUNTER, COUNTERS);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct request *request = state->input;

	if (key == OPTION_STORE)
		array_push(&request->stores, (struct status){ argument });
	else if (key == OPTION_JSON || (key == OPTION_FORMAT && strcmp(argument, "json") == 0))
		request->print = print_json;
	else if (key != OPTION_FORMAT)
		return window_options_parse(&request->times, key, argument);
	else if (strcmp(argument, "text") == 0)
		request->print = print_text;
	else if (strcmp(argument, "prometheus") == 0)
		request->print = print_prometheus;
	else
		argp_error(state, "--format must be text, json or prometheus");
	return 0;
}

static const struct argp_option options[] = {
	{ "store", OPTION_STORE, "PATH", OPTION_ADDS_UP,
	  "A store or an exported slice; may be repeated (default: $STACKLOG_STORE, "
	  "else " STORE_DEFAULT_PATH ")" },
	{ "format", OPTION_FORMAT, "text|json|prometheus", 0, "What to write (default: text)" },
	{ "json", OPTION_JSON, NULL, 0, "The same as --format json" },
	{ .doc = "What to count (default: all since the store was made):", .group = 1 },
	WINDOW_OPTIONS,
	{ 0 },
};

static const struct argp argp = {
	options, parse_option, NULL,
	"Show the span and size of a store, whether an agent is writing to it, what that agent "
	"costs, and how many samples were lost."
	"\vExamples:\n"
	"  stacklog status\n"
	"  stacklog status --since 1h\n"
	"  stacklog status --format prometheus"
};

static struct error *run(int argc, char **argv)
{
	struct request request = { .print = print_text };
	int64_t now_ms = clock_wall_ms();
	struct error *err = NULL;

	repeats_parse(&argp, argc, argv, 0, &request);
	if (!request.stores.count)
		array_push(&request.stores, (struct status){ store_default_path() });
	for (size_t i = 0; !err && i < request.stores.count; i++)
		err = look(&request.stores.items[i], &request.times, now_ms);
	if (!err)
		request.print(&request.stores);
	array_release(&request.stores);
	return err;
}

const struct command status_command = { "status", "Show a store's span and its agent's health",
					&argp, run };
