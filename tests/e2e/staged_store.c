/*
 * Usage: staged_store STORE SINCE_MS UNTIL_MS EVENT... < LINES
 *
 * Writes a store whose samples and waits are known exactly. A line is one of:
 *
 *	EVENT TIME_MS WEIGHT PID TID comm;root;...;leaf
 *	wait START_MS END_MS PID TID comm;root;...;leaf REASON SINCE_MS
 */
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "profile/span.h"
#include "store/bulk.h"

enum {
	FIELDS = 8
};

typedef ARRAY(char *) line_list;

static struct stream stream_of(const char *event)
{
	struct stream stream = { .host = "stage", .event_kind = EVENT_OTHER, .period = 1000 };

	snprintf(stream.event, sizeof(stream.event), "%s", event);
	if (!strcmp(event, "cpu-clock")) {
		stream.event_kind = EVENT_CPU;
		stream.period = 10 * NS_PER_MS;
	} else if (!strcmp(event, "wait")) {
		stream.event_kind = EVENT_WAIT;
		stream.period = NS_PER_SECOND;
	} else if (!strcmp(event, "memory")) {
		stream.event_kind = EVENT_MEMORY;
	}
	return stream;
}

static int64_t number(const char *text)
{
	return strtoll(text, NULL, 10);
}

static struct sample parse_sample(struct profile *profile, char **fields)
{
	uint32_t comm = profile_add_string(profile, strsep(&fields[5], ";"));
	struct profile_thread thread = { .start_ms = 1,
					 .pid = number(fields[3]),
					 .tid = number(fields[4]),
					 .comm = comm,
					 .name = comm };
	struct sample sample = { .time_ms = number(fields[1]),
				 .weight = number(fields[2]),
				 .count = 1,
				 .thread = profile_add_thread(profile, thread) };

	for (char *name; (name = strsep(&fields[5], ";"));) {
		struct profile_function function = { .name = profile_add_string(profile, name) };
		struct profile_frame frame = { .function =
						       profile_add_function(profile, function) };

		sample.stack = profile_add_stack(
			profile,
			(struct profile_stack){ sample.stack, profile_add_frame(profile, frame) });
	}
	return sample;
}

static struct span parse_span(struct sample sample, char **fields)
{
	struct span span = { .start_ms = sample.time_ms,
			     .end_ms = number(fields[2]),
			     .since_ms = number(fields[7]),
			     .thread = sample.thread,
			     .stack = sample.stack };

	while (strcmp(reason_name(span.reason), fields[6]) != 0)
		span.reason++;
	return span;
}

static struct error *write_event(const char *path, const char *event,
				 const struct interval *interval, const line_list *lines)
{
	AUTO(profile_release) struct profile *profile = profile_create();
	AUTO(array_release) ARRAY(struct sample) samples = { 0 };
	AUTO(array_release) ARRAY(struct span) spans = { 0 };
	struct stream stream = stream_of(event);

	array_for_each(line, lines) {
		AUTO(memory_release) char *copy = string_copy(*line);
		char *rest = copy, *fields[FIELDS];

		for (int i = 0; i < FIELDS; i++)
			fields[i] = strsep(&rest, " \n") ?: "";
		if (strcmp(fields[0], event) != 0)
			continue;

		struct sample sample = parse_sample(profile, fields);

		if (stream.event_kind == EVENT_WAIT)
			array_push(&spans, parse_span(sample, fields));
		else
			array_push(&samples, sample);
	}
	return store_bulk_import(&(struct store_bulk){ .profile = profile,
						       .stream = &stream,
						       .samples = samples.items,
						       .sample_count = samples.count,
						       .spans = spans.items,
						       .span_count = spans.count,
						       .intervals = interval,
						       .interval_count = 1 },
				 path);
}

int main(int argc, char **argv)
{
	static line_list lines;
	const struct interval interval = { .since_ms = number(argv[2]),
					   .until_ms = number(argv[3]) };
	struct error *err = NULL;

	for (char line[1024]; fgets(line, sizeof(line), stdin);)
		array_push(&lines, string_copy(line));
	for (int i = 4; !err && i < argc; i++)
		err = write_event(argv[1], argv[i], &interval, &lines);
	return error_report(err);
}
