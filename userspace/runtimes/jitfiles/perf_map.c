/* Perf maps: a line of "START SIZE NAME" for each piece of code. */
#include "base/memory.h"
#include "runtimes/jitfiles/code_reader.h"

static bool parse_entry(const char *line, struct code_event *out)
{
	*out = (struct code_event){ .kind = CODE_LOAD, .name = line };
	return code_parse_hex(&out->name, &out->address) &&
	       code_parse_hex(&out->name, &out->size) && *out->name;
}

static void parse_line(struct code_reader *reader, void *state, char *line)
{
	struct code_event event;

	if (parse_entry(line, &event))
		code_reader_emit(reader, event);
	else
		code_reader_skip(reader);
}

static void count_event(void *context, const struct code_event *event)
{
	++*(uint64_t *)context;
}

static bool is_cut_in_first_numbers(struct cursor head)
{
	AUTO(memory_release) char *text = string_format("%.*s", (int)head.left, head.at);

	return strspn(text, "0123456789abcdefABCDEFxX \t") == head.left;
}

/* Other text has a line that reads as an entry now and then, so one is not enough. */
static bool recognises(struct cursor head)
{
	uint64_t entries = 0;
	AUTO(code_reader_release)
	struct code_reader *reader = code_reader_create(
		&perf_map_format, (struct code_sink){ .context = &entries, .event = count_event });

	if (memchr(head.at, 0, head.left))
		return false;
	code_reader_feed(reader, head);
	code_reader_finish(reader);
	return code_reader_progress(reader).skipped <= entries * 8 || is_cut_in_first_numbers(head);
}

const struct code_format perf_map_format = {
	.name = "perf map",
	.prefix = "perf-",
	.suffix = ".map",
	.recognises = recognises,
	.parse_line = parse_line,
};
