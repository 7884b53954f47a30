#include "formats/perf_script/perf_script_header.h"

#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "formats/perf_script/perf_script_line.h"

/* The value in "# key : value", or NULL if @line has another key. */
static const char *value_of(const char *line, const char *key)
{
	line += strspn(line, "# \t");
	if (strncmp(line, key, strlen(key)) != 0)
		return NULL;
	line += strlen(key);
	line += strspn(line, " \t");
	return *line == ':' ? line + 1 + strspn(line + 1, " \t") : NULL;
}

static void read_text(const char *line, const char *key, char *out, size_t size)
{
	const char *value = value_of(line, key);

	if (value && !*out)
		snprintf(out, size, "%s", value);
}

static uint64_t leading_number(const char *text)
{
	uint64_t number;

	return text && import_parse_number(text, strspn(text, "0123456789"), 10, &number) ? number
											  : 0;
}

static const char *after(const char *text, const char *marker)
{
	const char *found = text ? strstr(text, marker) : NULL;

	return found ? found + strlen(marker) : NULL;
}

static bool leading_seconds(const char *text, int64_t *nanoseconds)
{
	return text && perf_line_parse_seconds(text, strcspn(text, " "), nanoseconds);
}

static void read_event(struct perf_header *header, const char *value)
{
	const char *name = after(value, "name = ");

	if (!name || header->event[0])
		return;
	snprintf(header->event, sizeof(header->event), "%.*s", (int)strcspn(name, ","), name);

	uint64_t rate = leading_number(after(value, "sample_freq } = "));

	header->frequency = strstr(value, " freq = 1") || !rate ? rate : NS_PER_SECOND / rate;
}

static void read_times(struct perf_header *header, const char *line)
{
	const char *captured = value_of(line, "captured on");
	const char *reference = after(value_of(line, "reference time"), " = ");
	const char *recorded = value_of(line, "recorded");
	struct tm calendar = { .tm_isdst = -1 };
	int64_t first, second;

	if (captured && strptime(captured, "%a %b %d %T %Y", &calendar)) {
		header->captured_ms = mktime(&calendar) * MS_PER_SECOND;
		header->has_capture_time = true;
	}
	if (leading_seconds(reference, &first) &&
	    leading_seconds(after(reference, "(TOD) = "), &second)) {
		header->boot_ns = first - second;
		header->has_reference = true;
	}
	if (leading_seconds(recorded, &first) &&
	    leading_seconds(after(recorded, " to "), &second) && first < second)
		array_push(&header->recorded,
			   (struct interval){ first / NS_PER_MS, second / NS_PER_MS });
}

void perf_header_read(struct perf_header *header, const char *line, struct stream *stream)
{
	read_text(line, "hostname", stream->host, sizeof(stream->host));
	read_text(line, "os release", stream->kernel, sizeof(stream->kernel));
	read_text(line, "arch", stream->architecture, sizeof(stream->architecture));
	read_text(line, "cpudesc", stream->processor, sizeof(stream->processor));
	if (!stream->cpus)
		stream->cpus = leading_number(value_of(line, "nrcpus online"));
	if (!stream->memory_bytes)
		stream->memory_bytes = leading_number(value_of(line, "total memory")) * 1024;
	header->lost += leading_number(value_of(line, "lost samples"));
	read_event(header, value_of(line, "event"));
	read_times(header, line);
}

static int64_t find_boot_ms(const struct perf_header *header, const struct import_options *options,
			    struct interval span)
{
	if (options->has_time)
		return options->time_ms - span.since_ms;
	if (header->has_reference)
		return header->boot_ns / NS_PER_MS;
	return (header->has_capture_time ? header->captured_ms : options->now_ms) - span.until_ms;
}

void perf_header_date(const struct perf_header *header, struct import *import)
{
	struct interval span = { INT64_MAX, 0 };

	array_for_each(sample, &import->samples) {
		sample->time_ms /= NS_PER_MS;
		span.since_ms = MIN(span.since_ms, sample->time_ms);
		span.until_ms = MAX(span.until_ms, sample->time_ms + 1);
	}

	/* Samples that all have one time have none to speak of. */
	if (span.until_ms == span.since_ms + 1)
		span.until_ms = span.since_ms + MS_PER_SECOND;

	int64_t boot_ms = find_boot_ms(header, &import->options, span);

	if (import->options.duration_ms)
		span.until_ms = MAX(span.until_ms, span.since_ms + import->options.duration_ms);
	for (size_t i = 0; i < header->recorded.count; i++)
		array_push(&import->intervals, header->recorded.items[i]);
	if (!import->intervals.count)
		array_push(&import->intervals, span);
	import->intervals.items[0].counters[LOST_RING_FULL] = header->lost;
	import->stream.boot_ms = boot_ms;
	array_for_each(sample, &import->samples)
		sample->time_ms += boot_ms;
	array_for_each(interval, &import->intervals) {
		interval->since_ms += boot_ms;
		interval->until_ms += boot_ms;
	}
}
