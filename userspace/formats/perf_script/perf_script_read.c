#include "formats/perf_script/perf_script.h"

#include <string.h>

#include "base/clock.h"
#include "formats/lines.h"
#include "formats/perf_script/perf_script_header.h"
#include "formats/perf_script/perf_script_stack.h"

enum {
	QUOTE_SIZE = 81
};

/* The name of a process is that of its main thread. */
struct process {
	uint32_t pid;
	uint32_t first_name, latest_name;
};

/* The sample whose frames are being read. Its strings are in the profile. */
struct open_sample {
	struct sample_line fields;
	uint32_t name, event;
	size_t number;
	char quote[QUOTE_SIZE];
	bool is_open;
	bool is_one_line;
};

/* What the last line would be if the text ended there. */
enum ending {
	ENDING_WHOLE,
	ENDING_SAMPLE, /* A sample's own line, with no frame on it. */
	ENDING_FRAME,  /* A frame in a form that does not show whether it is whole. */
	ENDING_CUT_FRAME,
};

struct reader {
	struct import *import;
	struct perf_header header;
	struct open_sample sample;
	struct perf_stack stack;
	struct intern processes;
	/* From the first sample. All have the same fields, which tells them from stray text. */
	bool has_time, has_tid;
	uint32_t event;
	bool has_paths; /* Some frame has had one. */
	enum ending ending;
	size_t last_line; /* The number of the last that was not blank. */
};

static struct error *bad_line(size_t number, const char *line)
{
	return error_new("line %zu: expected a sample or a frame of perf script, not '%.80s'",
			 number, line + strspn(line, " \t"));
}

static bool is_sample(const struct reader *reader)
{
	const struct sample_line *fields = &reader->sample.fields;
	bool has_frames = reader->stack.frames.count;

	if (!reader->import->samples.count)
		return fields->has_time || has_frames;
	return fields->has_time == reader->has_time && fields->has_tid == reader->has_tid &&
	       (fields->has_time || fields->has_tid || has_frames);
}

/* "cycles" stands for "cycles:ppp" too. */
static bool event_is(const char *event, const char *name)
{
	size_t length = strlen(name);

	return strncmp(event, name, length) == 0 && strchr(":/", event[length]);
}

static const char *event_name(const struct reader *reader)
{
	if (reader->sample.event)
		return profile_string(reader->import->profile, reader->sample.event);
	if (reader->header.event[0])
		return reader->header.event;
	return reader->import->options.event ?: "cpu-clock";
}

static void start_stream(struct reader *reader)
{
	const struct sample_line *fields = &reader->sample.fields;
	struct import *import = reader->import;
	struct stream *stream = &import->stream;
	const char *event = event_name(reader);

	reader->has_time = fields->has_time;
	reader->has_tid = fields->has_tid;
	reader->event = reader->sample.event;
	snprintf(stream->event, sizeof(stream->event), "%s", event);
	if (!event_is(event, "cpu-clock") && !event_is(event, "task-clock"))
		stream->event_kind = EVENT_OTHER;
	if (fields->has_period)
		return;
	if (stream->event_kind == EVENT_OTHER)
		stream->period = 1;
	else if (reader->header.frequency && !import->options.frequency)
		stream->period = NS_PER_SECOND / reader->header.frequency;
	else
		stream->period = import_assume_period(import);
}

static uint32_t add_thread(struct reader *reader)
{
	const struct open_sample *sample = &reader->sample;
	struct profile_thread thread = { .pid = sample->fields.pid,
					 .tid = sample->fields.tid,
					 .name = sample->name };
	struct process *process = intern_get(&reader->processes, &(struct process){ thread.pid });

	if (thread.pid == thread.tid) {
		process->first_name = process->first_name ?: thread.name;
		process->latest_name = thread.name;
	}
	thread.comm = process->latest_name;
	return import_add_thread(reader->import, thread);
}

static struct error *add_sample(struct reader *reader, uint32_t stack)
{
	const struct sample_line *fields = &reader->sample.fields;
	struct import *import = reader->import;

	if (import->options.event && !event_is(event_name(reader), import->options.event)) {
		import->other_events++;
		return NULL;
	}
	if (!import->samples.count)
		start_stream(reader);
	if (reader->sample.event != reader->event)
		return error_new("the event '%s' does not add up with '%s' before it; "
				 "choose one with --event",
				 event_name(reader), import->stream.event);

	struct sample sample = { .time_ms = fields->time_ns,
				 .count = 1,
				 .weight = fields->has_period ? fields->period
							      : import->stream.period,
				 .thread = add_thread(reader),
				 .stack = stack,
				 .cpu = fields->cpu };

	return import_add_sample(import, sample);
}

static struct error *close_sample(struct reader *reader)
{
	struct open_sample *sample = &reader->sample;

	if (!sample->is_open)
		return NULL;
	sample->is_open = false;

	bool is_valid = is_sample(reader);
	uint32_t stack = perf_stack_finish(&reader->stack, reader->import);

	if (!is_valid)
		return import_pass_title(reader->import, bad_line(sample->number, sample->quote));

	struct error *err = add_sample(reader, stack);

	return err ? error_wrap(err, "line %zu", sample->number) : NULL;
}

/* What the --show-*-events options add. Only losses matter to a profile. */
static bool read_side_record(struct reader *reader, const struct sample_line *fields)
{
	static const char prefix[] = "PERF_RECORD_", lost[] = "PERF_RECORD_LOST lost ";
	const char *record = fields->has_time ? fields->event ?: fields->rest
					      : strstr(reader->sample.quote, prefix);

	if (!record || strncmp(record, prefix, strlen(prefix)) != 0)
		return false;
	if (strncmp(record, lost, strlen(lost)) == 0)
		reader->header.lost += strtoull(record + strlen(lost), NULL, 10);
	return true;
}

static struct error *take_frame(struct reader *reader, const struct frame_line *frame)
{
	reader->has_paths |= frame->is_closed;
	if (!frame->is_closed)
		reader->ending =
			reader->has_paths || frame->is_open ? ENDING_CUT_FRAME : ENDING_FRAME;
	return perf_stack_add_frame(&reader->stack, reader->import, frame);
}

static struct error *open_sample(struct reader *reader, char *line, size_t number)
{
	struct open_sample *sample = &reader->sample;
	struct profile *profile = reader->import->profile;
	struct error *err = close_sample(reader);
	struct frame_line frame;

	if (err)
		return err;
	*sample = (struct open_sample){ .number = number };
	memcpy(sample->quote, line, strnlen(line, QUOTE_SIZE - 1));
	perf_line_split_sample(line, &sample->fields);
	if (read_side_record(reader, &sample->fields))
		return NULL;
	sample->is_open = true;
	sample->name = profile_add_string(profile, sample->fields.comm);
	sample->event = profile_add_string(profile, sample->fields.event);
	sample->is_one_line = perf_line_split_frame(sample->fields.rest, &frame);
	if (sample->is_one_line)
		return take_frame(reader, &frame);
	reader->ending = ENDING_SAMPLE;
	return NULL;
}

static struct error *add_frame(struct reader *reader, const struct frame_line *frame, size_t number)
{
	struct open_sample *sample = &reader->sample;

	/* With only the fields of frames, a sample has no line of its own. */
	if (!sample->is_open)
		*sample = (struct open_sample){ .fields.cpu = CPU_UNKNOWN,
						.number = number,
						.is_open = true,
						.quote = "a frame with no sample above it" };
	/* What looked like a frame on the sample's own line was some other field. */
	if (sample->is_one_line)
		perf_stack_finish(&reader->stack, reader->import);
	sample->is_one_line = false;

	struct error *err = take_frame(reader, frame);

	return err ? error_wrap(err, "line %zu", number) : NULL;
}

static struct error *read_line(struct reader *reader, char *line, size_t number)
{
	const struct open_sample *sample = &reader->sample;
	bool awaits_frames = sample->is_open && !sample->is_one_line;
	struct frame_line frame;

	/* A sample that has a time ends where the next begins, so blank lines mean nothing. */
	if (!*line)
		return sample->fields.has_time ? NULL : close_sample(reader);
	reader->ending = ENDING_WHOLE;
	reader->last_line = number;
	if (line[0] == '#' && (!line[1] || line[1] == ' ' || !perf_line_has_time(line))) {
		perf_header_read(&reader->header, line, &reader->import->stream);
		return NULL;
	}
	if (line[0] == '\t' && perf_line_split_frame(line, &frame))
		return add_frame(reader, &frame, number);
	if (perf_line_has_time(line))
		return open_sample(reader, line, number);
	if (perf_stack_add_source(&reader->stack, reader->import, line))
		return NULL;
	/* Pasting turns a frame's tab into spaces, or loses it. */
	if (awaits_frames && (line[0] == ' ' || line[strlen(line) - 1] == ')') &&
	    perf_line_split_frame(line, &frame))
		return add_frame(reader, &frame, number);
	return open_sample(reader, line, number);
}

/* Text that was cut, by a full disk or by head -c, must not make up a function or a period. */
static void mend_ending(struct reader *reader, bool lacks_end)
{
	struct perf_stack *stack = &reader->stack;
	bool is_frame = reader->ending == ENDING_CUT_FRAME && stack->frames.count;
	bool has_seen_frames = reader->import->profile->frames.count > 1;
	const char *note;

	if (!reader->sample.is_open)
		return;
	if (is_frame && !reader->sample.is_one_line) {
		stack->frames.count--;
		stack->is_truncated = true;
		note = "is cut short; its frame is left out, and its stack counts as truncated";
	} else if (is_frame || (lacks_end && reader->ending == ENDING_SAMPLE && has_seen_frames)) {
		reader->sample.is_open = false;
		note = "is cut short; its sample is left out";
	} else if (lacks_end && reader->ending == ENDING_FRAME) {
		note = "has no line end, so its function's name may be cut short";
	} else {
		return;
	}
	array_push(&reader->import->notes, string_format("line %zu %s", reader->last_line, note));
}

/* Gives a comm to threads that were sampled before their main thread, or without it. */
static void name_processes(struct reader *reader)
{
	struct profile *profile = reader->import->profile;

	array_for_each(sample, &reader->import->samples) {
		struct profile_thread thread = *profile_thread(profile, sample->thread);

		if (thread.comm)
			continue;

		const struct process *process =
			intern_get(&reader->processes, &(struct process){ thread.pid });

		thread.comm = process->first_name ?: thread.name;
		sample->thread = profile_add_thread(profile, thread);
	}
}

static void reader_release(struct reader *reader)
{
	array_release(&reader->header.recorded);
	perf_stack_release(&reader->stack);
	intern_release(&reader->processes);
}

struct error *perf_script_read(FILE *in, struct import *import)
{
	AUTO(lines_release) struct lines lines = { in, import->options.progress };
	AUTO(reader_release)
	struct reader reader = { import, .stack = perf_stack_create(),
				 .processes = INTERN_MAP(struct process, first_name) };
	struct error *err;
	char *line;

	while (!(err = lines_next(&lines, &line)) && line) {
		err = read_line(&reader, line, lines.number);
		if (err)
			return err;
	}
	mend_ending(&reader, lines.lacks_end);
	err = err ?: close_sample(&reader) ?: import_check_samples(import);
	if (err)
		return err;
	import->stream.period = import->stream.period ?: import->weight / import->count;
	name_processes(&reader);
	perf_header_date(&reader.header, import);
	return NULL;
}
