#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "cli/command.h"
#include "cli/options/option.h"
#include "cli/options/repeats.h"
#include "cli/render/terminal.h"
#include "formats/folded/folded.h"
#include "formats/perf_script/perf_script.h"
#include "profile/label_limits.h"
#include "query/moment.h"
#include "store/bulk.h"

#define FORMAT_NAMES "perf-script|folded"

enum {
	FREQUENCY_LIMIT = 1000000,
	/* Samples with no times sit at the start, and queries default to the newest hour. */
	DURATION_LIMIT_MS = 3600000,
};

struct request {
	struct error *(*read)(FILE *in, struct import *import);
	const char *path;
	const char *store;
	struct import_options options;
	ARRAY(char *) labels;
};

enum {
	OPTION_FORMAT = 0x100,
	OPTION_STORE,
	OPTION_AT,
	OPTION_DURATION,
	OPTION_COMM_FIRST,
	OPTION_COUNT,
	OPTION_EVENT,
	OPTION_HOST,
	OPTION_LABEL,
};

static const struct argp_option options[] = {
	{ "format", OPTION_FORMAT, FORMAT_NAMES, 0, "What the file holds" },
	{ "store", OPTION_STORE, "DIR", 0, "The store to add to; it is created if need be" },
	{ "at", OPTION_AT, "TIME", 0,
	  "When the first sample was taken (default: by perf's header, else now)" },
	{ "duration", OPTION_DURATION, "DURATION", 0,
	  "How long the recording ran, for counting cores (default: by the samples' times, else "
	  "1s)" },
	{ "frequency", 'F', "HZ", 0,
	  "The rate of samples that have no period (default: by perf's header, else 49)" },
	{ "comm-first", OPTION_COMM_FIRST, NULL, 0,
	  "The first field of a folded stack is the command, as in our own export" },
	{ "count", OPTION_COUNT, "first|second|only", 0,
	  "Which count to take from folded lines that have two; only, if their names end in "
	  "numbers" },
	{ "event", OPTION_EVENT, "NAME", 0,
	  "Of several events in perf's text, take only this one" },
	{ "host", OPTION_HOST, "NAME", 0,
	  "The host that was recorded (default: by perf's header)" },
	{ "label", OPTION_LABEL, "KEY=VALUE", OPTION_ADDS_UP,
	  "Give every sample this label; may be repeated" },
	{ 0 },
};

static void choose_format(struct request *request, const char *name, struct argp_state *state)
{
	if (strcmp(name, "folded") == 0)
		request->read = folded_read;
	else if (strcmp(name, "perf-script") == 0)
		request->read = perf_script_read;
	else
		argp_error(state, "there is no format '%s'; give --format " FORMAT_NAMES, name);
}

static enum import_count choose_count(const char *name, struct argp_state *state)
{
	static const char *const names[] = {
		[COUNT_ONLY] = "only", [COUNT_FIRST] = "first", [COUNT_SECOND] = "second"
	};

	for (enum import_count count = COUNT_ONLY; count < COUNT_OF(names); count++) {
		if (strcmp(name, names[count]) == 0)
			return count;
	}
	argp_error(state, "--count must be first, second or only");
	return COUNT_UNSAID;
}

static void check_request(const struct request *request, struct argp_state *state)
{
	if (!request->read)
		argp_error(state, "give --format " FORMAT_NAMES);
	if (!request->store)
		argp_error(state, "give --store DIR, the store to add the samples to");
	if (!request->path)
		argp_error(state, "give a file to import, or - for standard input");
	if ((request->options.comm_first || request->options.count) && request->read != folded_read)
		argp_error(state, "--comm-first and --count are for --format folded");
	if (request->options.event && request->read != perf_script_read)
		argp_error(state, "--event is for --format perf-script");
	if (request->options.duration_ms > DURATION_LIMIT_MS)
		argp_error(state, "--duration can be at most 1h");
}

/* As in the agent's settings, a later value of a key replaces the earlier. */
static struct error *add_label(struct request *request, char *label)
{
	size_t key_length = strcspn(label, "=");

	if (!key_length || !label[key_length])
		return error_usage("'%s' is not KEY=VALUE", label);
	array_for_each(earlier, &request->labels) {
		if (strncmp(*earlier, label, key_length + 1) == 0) {
			log_note("--label: a later value of %.*s overrides an earlier one",
				 (int)key_length, label);
			*earlier = label;
			return label_check_limits(label, 0);
		}
	}
	array_push(&request->labels, label);
	return label_check_limits(label, request->labels.count - 1);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct request *request = state->input;
	struct import_options *given = &request->options;

	given->has_time |= key == OPTION_AT;
	if (key == OPTION_FORMAT)
		choose_format(request, argument, state);
	else if (key == OPTION_STORE)
		request->store = argument;
	else if (key == OPTION_AT)
		option_check("at", moment_parse(argument, given->now_ms, &given->time_ms));
	else if (key == OPTION_DURATION)
		given->duration_ms = option_duration("duration", argument);
	else if (key == 'F')
		given->frequency = option_integer("frequency", argument, 1, FREQUENCY_LIMIT);
	else if (key == OPTION_COMM_FIRST)
		given->comm_first = true;
	else if (key == OPTION_COUNT)
		given->count = choose_count(argument, state);
	else if (key == OPTION_EVENT)
		given->event = argument;
	else if (key == OPTION_HOST)
		given->host = argument;
	else if (key == OPTION_LABEL)
		option_check("label", add_label(request, argument));
	else if (key == ARGP_KEY_ARG && !request->path)
		request->path = argument;
	else if (key == ARGP_KEY_END)
		check_request(request, state);
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp argp = {
	options,
	parse_option,
	"FILE",
	"Add the samples of another profiler to a store: all of them, or none if a line is bad. "
	"A FILE of - is standard input."
	"\vExamples:\n"
	"  perf script --header | stacklog import --format perf-script --store old -\n"
	"  stacklog import --format folded --comm-first --store old stacks.txt",
};

static struct error *read_file(const struct request *request, struct import *import)
{
	bool is_stdin = strcmp(request->path, "-") == 0;
	AUTO(file_release) FILE *file = is_stdin ? NULL : fopen(request->path, "re");

	if (!is_stdin && !file)
		return error_os(errno, "opening %s", request->path);

	struct error *err = request->read(file ?: stdin, import);

	return err ? error_wrap(err, "%s", is_stdin ? "standard input" : request->path) : NULL;
}

static void note_outcome(const struct import *import)
{
	const struct interval *intervals = import->intervals.items;
	AUTO(memory_release)
	char *range = moment_format_range(intervals[0].since_ms,
					  intervals[import->intervals.count - 1].until_ms);

	if (import->title_lines)
		log_note("passed over %zu line%s above the first sample; %s", import->title_lines,
			 import->title_lines == 1 ? "" : "s", error_message(import->first_title));
	array_for_each(note, &import->notes)
		log_note("%s", *note);
	if (import->other_events)
		log_note("left out %" PRIu64 " samples of other events", import->other_events);
	log_note("imported %" PRIu64 " sample%s, dated %s%s", import->count,
		 import->count == 1 ? "" : "s", range,
		 import->assumed_frequency ? ", as if taken at the default --frequency" : "");
}

static struct error *run(int argc, char **argv)
{
	struct request request = { .options = { clock_wall_ms(), .progress = terminal_progress } };
	AUTO(import_release) struct import import = { 0 };

	repeats_parse(&argp, argc, argv, 0, &request);
	import_init(&import, &request.options);
	array_for_each(label, &request.labels) {
		char *value = *label, *key = strsep(&value, "=");

		import.labels = profile_add_label(import.profile, import.labels, key, value);
	}
	array_release(&request.labels);

	struct error *err = read_file(&request, &import);

	if (err)
		return err;

	const struct store_bulk batch = { import.profile,         &import.stream,
					  import.samples.items,   import.samples.count,
					  import.intervals.items, import.intervals.count };

	err = store_bulk_import(&batch, request.store);
	if (!err)
		note_outcome(&import);
	return err;
}

const struct command import_command = { "import", "Add perf script or folded text to a store",
					&argp, run };
