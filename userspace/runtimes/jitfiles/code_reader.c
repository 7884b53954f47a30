#include "runtimes/jitfiles/code_reader.h"

#include <ctype.h>
#include <errno.h>
#include <sys/param.h>

#include "base/buffer.h"
#include "base/memory.h"

/* Of a line or a record. The rest of a longer one, such as machine code, is passed over. */
enum {
	KEPT_BYTES = 65536
};

struct code_reader {
	const struct code_format *format;
	struct code_sink sink;
	struct code_progress progress;
	void *state;
	struct buffer unit; /* The start of the line or record that is arriving. */
	uint64_t unit_size; /* How much of it has arrived. */
	uint64_t units;
	bool follows_return;
};

const struct code_format *const code_formats[CODE_FORMATS] = {
	&jitdump_format,
	&pypy_log_format,
	&perf_map_format,
};

const struct code_format *code_format_detect(struct cursor head)
{
	for (size_t i = 0; i < CODE_FORMATS; i++) {
		if (code_formats[i]->recognises(head))
			return code_formats[i];
	}
	return NULL;
}

struct code_reader *code_reader_create(const struct code_format *format, struct code_sink sink)
{
	struct code_reader *reader = memory_allocate(1, sizeof(*reader));

	reader->format = format;
	reader->sink = sink;
	reader->state = memory_allocate(1, format->state_size);
	return reader;
}

void code_reader_destroy(struct code_reader *reader)
{
	if (!reader)
		return;
	buffer_release(&reader->unit);
	if (reader->format->release)
		reader->format->release(reader->state);
	free(reader->state);
	free(reader);
}

static void take_bytes(struct code_reader *reader, struct cursor *in, size_t size)
{
	buffer_append(&reader->unit, in->at, MIN(size, KEPT_BYTES - reader->unit.size));
	reader->unit_size += size;
	cursor_skip(in, size);
}

static void end_unit(struct code_reader *reader)
{
	reader->progress.whole_bytes += reader->unit_size;
	reader->units++;
	reader->unit.size = 0;
	reader->unit_size = 0;
}

static void end_line(struct code_reader *reader)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	struct buffer *unit = &reader->unit;

	while (unit->size && isspace(unit->bytes[unit->size - 1]))
		unit->size--;
	buffer_u8(unit, 0);

	char *line = (char *)unit->bytes;

	if (strncmp(line, byte_order_mark, strlen(byte_order_mark)) == 0)
		line += strlen(byte_order_mark);
	line += strspn(line, " \t");
	if (*line)
		reader->format->parse_line(reader, reader->state, line);
	end_unit(reader);
}

/* A line ends with LF, CR, or both. */
static void feed_line(struct code_reader *reader, struct cursor *in)
{
	size_t length = 0;

	if (reader->follows_return && *in->at == '\n') {
		reader->progress.whole_bytes++;
		cursor_skip(in, 1);
	}
	while (length < in->left && in->at[length] != '\n' && in->at[length] != '\r')
		length++;

	bool is_whole = length < in->left;

	reader->follows_return = is_whole && in->at[length] == '\r';
	take_bytes(reader, in, length + is_whole);
	if (is_whole)
		end_line(reader);
}

static struct cursor unit_so_far(const struct code_reader *reader)
{
	return cursor_over(reader->unit.bytes, reader->unit.size);
}

static uint64_t missing_bytes(const struct code_reader *reader)
{
	uint64_t size = reader->format->record_size(reader->state, unit_so_far(reader));

	return size > reader->unit_size ? size - reader->unit_size : 0;
}

static void feed_record(struct code_reader *reader, struct cursor *in)
{
	uint64_t missing = missing_bytes(reader);

	take_bytes(reader, in, MIN(missing, in->left));
	if (missing_bytes(reader))
		return;
	if (reader->format->parse_record(reader, reader->state, unit_so_far(reader)))
		end_unit(reader);
	else
		reader->progress.is_damaged = true;
}

void code_reader_feed(struct code_reader *reader, struct cursor bytes)
{
	while (bytes.left && !reader->progress.is_damaged) {
		if (reader->format->parse_line)
			feed_line(reader, &bytes);
		else
			feed_record(reader, &bytes);
	}
	/* Hundreds of readers sit idle between feeds. */
	if (!reader->unit_size)
		buffer_release(&reader->unit);
}

void code_reader_finish(struct code_reader *reader)
{
	if (reader->format->parse_line && reader->unit_size)
		end_line(reader);
}

struct code_progress code_reader_progress(const struct code_reader *reader)
{
	const struct code_format *format = reader->format;
	struct code_progress progress = reader->progress;

	progress.memory = sizeof(*reader) + format->state_size + reader->unit.capacity;
	if (format->extra_memory)
		progress.memory += format->extra_memory(reader->state);
	progress.is_cut =
		reader->unit_size || (format->is_mid_entry && format->is_mid_entry(reader->state));
	return progress;
}

void code_reader_skip(struct code_reader *reader)
{
	if (!reader->progress.skipped++)
		reader->progress.first_skipped = reader->units + 1;
}

void code_reader_emit(struct code_reader *reader, struct code_event event)
{
	char cut_name[CODE_NAME_LIMIT];

	if (!event.size)
		return;
	if (event.size > UINT64_MAX - event.address || (event.kind == CODE_LOAD && !*event.name)) {
		code_reader_skip(reader);
		return;
	}
	if (strlen(event.name) >= sizeof(cut_name)) {
		memcpy(cut_name, event.name, sizeof(cut_name) - 1);
		cut_name[sizeof(cut_name) - 1] = '\0';
		event.name = cut_name;
	}
	reader->sink.event(reader->sink.context, &event);
}

bool code_parse_hex(const char **text, uint64_t *out)
{
	const char *start = *text + strspn(*text, " \t");
	char *end;

	if (!isxdigit((unsigned char)*start))
		return false;
	errno = 0;
	*out = strtoull(start, &end, 16);
	*text = end + strspn(end, " \t");
	return !errno && (!*end || *text != end);
}
