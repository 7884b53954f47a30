/* stacklog threads: a thread dump of the past. */
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/options/option.h"
#include "cli/options/repeats.h"
#include "cli/options/selection.h"
#include "cli/render/columns.h"
#include "cli/render/json.h"
#include "cli/render/terminal.h"
#include "query/moment.h"
#include "query/thread_dump.h"

enum {
	DEFAULT_LISTED = 10
};

struct request {
	struct selection *selection;
	size_t listed; /* Of the threads with one stack. */
	bool json;
};

enum {
	OPTION_JSON = 0x100
};

static const struct argp_option options[] = {
	{ "rows", 'n', "N", 0,
	  "In text, list this many of the threads that share a stack; 0 is all (default: 10)" },
	{ "json", OPTION_JSON, NULL, 0, "Write JSON" },
	{ 0 },
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct request *request = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = request->selection;
	else if (key == 'n')
		request->listed = option_limit("rows", argument);
	else if (key == OPTION_JSON)
		request->json = true;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.doc = "Show each thread at one moment: why it was waiting, for how long, and its stack. "
	       "The "
	       "moment is that of --at, or else the newest in the window."
	       "\vExamples:\n"
	       "  stacklog threads --at 02:47:10 --comm java\n"
	       "  stacklog threads --reason lock,disk",
	.children = (const struct argp_child[]){ { &selection_argp }, { 0 } },
};

static const char *frame_name(const struct thread_dump *dump, uint32_t frame)
{
	const struct profile *profile = dump->profile;

	if (frame == CALL_TRUNCATED)
		return "[truncated]";
	return profile_string(
		profile, profile_function(profile, profile_frame(profile, frame)->function)->name);
}

static json_t *json_of_stack(const struct thread_dump *dump, uint32_t node)
{
	AUTO(array_release) frame_list frames = { 0 };
	json_t *names = json_array();

	for (; node != CALL_ROOT; node = call_tree_edge(&dump->tree, node).parent)
		array_push(&frames, call_tree_edge(&dump->tree, node).key);
	while (frames.count)
		json_array_append_new(names,
				      json_of_name(frame_name(dump, frames.items[--frames.count])));
	return names;
}

static void print_json(const struct thread_dump *dump)
{
	const struct profile *profile = dump->profile;
	json_t *document = json_of_summary(&dump->summary), *threads = json_array();

	array_for_each(thread, &dump->threads)
		json_array_append_new(
			threads,
			json_pack("{sI sI so so so ss so so}", "pid", (json_int_t)thread->pid,
				  "tid", (json_int_t)thread->tid, "comm",
				  json_of_name(profile_string(profile, thread->comm)), "thread",
				  json_of_name(profile_string(profile, thread->name)), "host",
				  json_of_name(profile_string(profile, thread->host)), "reason",
				  reason_name(thread->reason), "since",
				  json_of_time(thread->since_ms), "stack",
				  json_of_stack(dump, thread->stack)));
	json_object_set_new(document, "at", json_of_time(dump->moment_ms));
	json_object_set_new(document, "threads", threads);
	json_print(document);
}

static void print_thread(const struct thread_dump *dump, const struct thread_state *thread,
			 bool with_host)
{
	const struct profile *profile = dump->profile;
	AUTO(memory_release)
	char *raw = string_format(
		"\"%s\" %" PRIu64 ", of %s %" PRIu32 "%s%s", profile_string(profile, thread->name),
		thread->tid, profile_string(profile, thread->comm), thread->pid,
		with_host ? " on " : "", with_host ? profile_string(profile, thread->host) : "");
	AUTO(memory_release) char *name = text_escape(raw);

	printf("%s%s%s", terminal_style(STYLE_BOLD), reason_name(thread->reason),
	       terminal_style(STYLE_PLAIN));
	if (thread->reason != REASON_RUNNING)
		printf(" for %s", moment_format_duration(dump->moment_ms - thread->since_ms).text);
	printf(": %s\n", name);
}

static void print_stack(const struct thread_dump *dump, uint32_t node)
{
	for (; node != CALL_ROOT; node = call_tree_edge(&dump->tree, node).parent) {
		uint32_t id = call_tree_edge(&dump->tree, node).key;
		const struct profile_frame *frame =
			profile_frame(dump->profile, id == CALL_TRUNCATED ? 0 : id);
		AUTO(memory_release) char *name = text_escape(frame_name(dump, id));
		AUTO(memory_release)
		char *source = text_escape(basename(profile_string(dump->profile, frame->source)));

		printf("    %s", name);
		if (frame->line)
			printf("  %s%s:%u%s", terminal_style(STYLE_FAINT), source,
			       (unsigned)frame->line, terminal_style(STYLE_PLAIN));
		putchar('\n');
	}
}

static void print_heading(const struct thread_dump *dump)
{
	size_t counts[WAIT_REASONS] = { 0 };
	int64_t moment = dump->moment_ms;

	array_for_each(thread, &dump->threads)
		counts[thread->reason]++;
	printf("%s.%03d %s: %zu thread%s", moment_format(moment, "%F %T").text,
	       (int)(moment - moment_floor(moment, MS_PER_SECOND)),
	       moment_format(moment, "%Z").text, dump->threads.count,
	       dump->threads.count == 1 ? "" : "s");
	for (enum wait_reason reason = 0; reason < WAIT_REASONS; reason++) {
		if (counts[reason])
			printf(", %zu %s", counts[reason], reason_name(reason));
	}
	putchar('\n');
}

static void print_text(const struct thread_dump *dump, size_t listed)
{
	const struct thread_state *threads = dump->threads.items;
	size_t count = dump->threads.count;
	bool has_hosts = false;

	if (!dump->summary.samples) {
		columns_print_summary("", &dump->summary);
		return;
	}
	if (*dump->summary.hint)
		log_note("%s", dump->summary.hint);
	print_heading(dump);
	for (size_t i = 0; i < count; i++)
		has_hosts |= threads[i].host != threads[0].host;
	for (size_t first = 0, end = 0; first < count; first = end) {
		putchar('\n');
		for (; end < count && threads[end].reason == threads[first].reason &&
		       threads[end].stack == threads[first].stack;
		     end++) {
			if (end - first < listed)
				print_thread(dump, &threads[end], has_hosts);
		}
		columns_print_remainder(end - first > listed ? end - first - listed : 0);
		print_stack(dump, threads[first].stack);
	}
}

static struct error *run(int argc, char **argv)
{
	AUTO(selection_release) struct selection *selection = selection_create();
	AUTO(query_release) struct query query = { 0 };
	AUTO(thread_dump_release) struct thread_dump dump = { 0 };
	struct request request = { .selection = selection, .listed = DEFAULT_LISTED };

	repeats_parse(&argp, argc, argv, 0, &request);

	struct error *err = selection_open(selection, &query);
	int64_t moment =
		query.window.since_ms + (query.window.until_ms - query.window.since_ms) / 2;

	if (!err && !selection_times(selection)->at)
		err = thread_dump_find_newest(&query, &moment);
	err = err ?: thread_dump_build(&query, moment, &dump);
	if (err)
		return err;
	if (request.json)
		print_json(&dump);
	else
		print_text(&dump, request.listed);
	return NULL;
}

const struct command threads_command = { .name = "threads",
					 .summary = "Show what each thread was doing at one moment",
					 .argp = &argp,
					 .run = run };
