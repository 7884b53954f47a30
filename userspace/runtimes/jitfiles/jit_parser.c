/* The unprivileged helper: turns the fetcher's bytes into events for the agent. */
#include "base/buffer.h"
#include "base/memory.h"
#include "runtimes/jitfiles/code_reader.h"
#include "runtimes/jitfiles/jit_helper.h"

/* A backstop. The agent keeps what the readers hold within its cap, by what they report. */
#define MEMORY_LIMIT ((size_t)512 << 20)

struct parser {
	struct code_reader *readers[JIT_SLOTS][CODE_FORMATS];
	uint8_t newly_damaged[JIT_SLOTS];
	struct jit_header header; /* Of the message in hand. */
	struct buffer events;
};

static void flush_events(struct parser *parser)
{
	if (parser->events.size)
		jit_helper_send(HELPER_SOCKET, JIT_DATA, parser->header,
				cursor_over(parser->events.bytes, parser->events.size));
	parser->events.size = 0;
}

static void add_event(void *context, const struct code_event *event)
{
	struct parser *parser = context;
	const struct jit_event fixed = { .address = event->address,
					 .size = event->size,
					 .old_address = event->old_address,
					 .time_ns = event->time_ns,
					 .is_move = event->kind == CODE_MOVE,
					 .lines_size = event->lines.left };
	size_t size = sizeof(fixed) + strlen(event->name) + 1 + event->lines.left;

	if (sizeof(parser->header) + parser->events.size + size > JIT_MESSAGE_LIMIT)
		flush_events(parser);
	buffer_append(&parser->events, &fixed, sizeof(fixed));
	buffer_string(&parser->events, event->name);
	buffer_append(&parser->events, event->lines.at, event->lines.left);
}

static void parse(struct parser *parser, struct code_reader **reader, struct cursor bytes)
{
	if (!*reader)
		*reader = code_reader_create(code_formats[parser->header.format],
					     (struct code_sink){ parser, add_event });
	if (code_reader_progress(*reader).is_damaged)
		return;
	code_reader_feed(*reader, bytes);
	parser->newly_damaged[parser->header.slot] += code_reader_progress(*reader).is_damaged;
	flush_events(parser);
}

static void pass_on_outcome(struct parser *parser, struct jit_outcome outcome)
{
	struct code_reader **readers = parser->readers[parser->header.slot];

	for (size_t i = 0; i < CODE_FORMATS; i++) {
		if (outcome.flags & JIT_FORGOTTEN)
			code_reader_destroy(TAKE(readers[i]));
		if (readers[i])
			outcome.parser_kilobytes += code_reader_progress(readers[i]).memory / 1024;
	}
	outcome.files_refused += parser->newly_damaged[parser->header.slot];
	parser->newly_damaged[parser->header.slot] = 0;
	jit_helper_send(HELPER_SOCKET, JIT_DONE, parser->header, HELPER_BYTES(outcome));
}

static bool handle(struct parser *parser, uint32_t kind, struct cursor in)
{
	struct jit_header *header = &parser->header;
	struct jit_outcome outcome;

	if (!cursor_read(&in, header, sizeof(*header)) || header->slot >= JIT_SLOTS ||
	    header->format >= CODE_FORMATS)
		return false;

	struct code_reader **reader = &parser->readers[header->slot][header->format];

	if (kind == JIT_DATA) {
		parse(parser, reader, in);
	} else if (kind == JIT_RESTART) {
		code_reader_destroy(TAKE(*reader));
		jit_helper_send(HELPER_SOCKET, JIT_RESTART, *header, in);
	} else if (cursor_read(&in, &outcome, sizeof(outcome))) {
		pass_on_outcome(parser, outcome);
	}
	return true;
}

static int run(void)
{
	static struct parser parser;
	static uint8_t bytes[JIT_MESSAGE_LIMIT];
	int fetcher_socket = jit_helper_connect();
	struct helper_message message;

	while (helper_receive(fetcher_socket, HELPER_INBOX(bytes), &message) == HELPER_RECEIVED &&
	       handle(&parser, message.kind, message.bytes))
		continue;
	return EXIT_SUCCESS;
}

const struct helper_job jit_parser_job = { .name = "jit-parser",
					   .limits = { .memory_bytes = MEMORY_LIMIT },
					   .run = run };
