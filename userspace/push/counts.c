#include "push/counts.h"

#include <inttypes.h>

#include "base/clock.h"
#include "formats/prometheus.h"
#include "query/moment.h"

static void print_text(const struct push_progress *progress)
{
	printf("Samples:");
	for (int i = 0; i < PUSH_OUTCOMES; i++)
		printf(" %" PRIu64 " %s,", progress->samples[i], push_outcome_names[i]);
	printf(" %" PRIu64 " waiting. Last accepted: %s\n", push_progress_waiting_samples(progress),
	       progress->accepted_ms ? moment_format(progress->accepted_ms, "%F %T %Z").text
				     : "never");
}

static void print_json(const struct push_progress *progress)
{
	printf("{");
	for (int i = 0; i < PUSH_OUTCOMES; i++)
		printf("\"%s\": %" PRIu64 ", ", push_outcome_names[i], progress->samples[i]);
	printf("\"waiting\": %" PRIu64 ", ", push_progress_waiting_samples(progress));
	if (progress->accepted_ms)
		printf("\"last_accepted\": \"%s\"}\n",
		       moment_format_utc(progress->accepted_ms).text);
	else
		printf("\"last_accepted\": null}\n");
}

static void print_gauge(const char *name, const char *help, uint64_t value)
{
	prometheus_family(stdout, name, help);
	prometheus_sample(stdout, name, NULL, (double)value);
}

static void print_prometheus(const struct push_progress *progress)
{
	const char *total = "push_samples_total";

	prometheus_family(stdout, total, "Samples by what became of them.");
	for (int i = 0; i < PUSH_OUTCOMES; i++)
		prometheus_sample(stdout, total,
				  PROMETHEUS_LABELS({ "outcome", push_outcome_names[i] }),
				  (double)progress->samples[i]);
	print_gauge("push_waiting_samples", "Samples of the batch in hand not yet delivered.",
		    push_progress_waiting_samples(progress));
	print_gauge("push_last_accepted_timestamp_seconds", "When the server last took a request.",
		    progress->accepted_ms / MS_PER_SECOND);
}

void push_counts_print(const struct push_progress *progress, enum push_counts_format format)
{
	if (format == PUSH_COUNTS_JSON)
		print_json(progress);
	else if (format == PUSH_COUNTS_PROMETHEUS)
		print_prometheus(progress);
	else
		print_text(progress);
}
