#include "code_check.h"

#include <assert.h>
#include <sys/param.h>

#include "base/buffer.h"
#include "runtimes/jitfiles/code_map.h"

struct run {
	struct buffer events;
	struct code_map map;
};

static void check_event(void *context, const struct code_event *event)
{
	struct run *run = context;
	uint64_t last = event->address + event->size - 1;

	assert(event->size && last >= event->address && event->time_ns >= 0);
	assert(strlen(event->name) < CODE_NAME_LIMIT && event->lines.left <= CODE_LINES_LIMIT);
	buffer_u64(&run->events, event->address);
	buffer_u64(&run->events, event->size);
	buffer_string(&run->events, event->name);
	buffer_append(&run->events, event->lines.at, event->lines.left);

	const struct code *code = code_map_apply(&run->map, event);

	if (code) {
		struct code_line line = code_line_at(code, last);

		assert(code_map_find(&run->map, last, event->time_ns) == code);
		assert(line.start <= last && last < line.end && line.end <= code->end);
	}
	code_map_shrink(&run->map, 4096);
}

static struct buffer read_in_pieces(const struct code_format *format, struct cursor input,
				    size_t piece_size)
{
	struct run run = { 0 };
	struct cursor piece;
	AUTO(code_reader_release)
	struct code_reader *reader =
		code_reader_create(format, (struct code_sink){ &run, check_event });

	while (input.left && cursor_slice(&input, MIN(input.left, piece_size), &piece))
		code_reader_feed(reader, piece);
	code_reader_finish(reader);
	buffer_u64(&run.events, code_reader_progress(reader).whole_bytes);
	code_map_shrink(&run.map, 0);
	assert(run.map.memory == 0 && !run.map.tree);
	return run.events;
}

void code_check(const struct code_format *format, struct cursor input)
{
	AUTO(buffer_release) struct buffer whole = read_in_pieces(format, input, SIZE_MAX);
	AUTO(buffer_release)
	struct buffer pieces = read_in_pieces(format, input, input.left % 23 + 1);

	assert(whole.size == pieces.size && memcmp(whole.bytes, pieces.bytes, whole.size) == 0);
	format->recognises(input);
}
