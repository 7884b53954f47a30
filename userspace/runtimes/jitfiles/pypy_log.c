/*
 * PyPy's jit-backend-addr log. Each loop or bridge has a title, then its addresses:
 *
 *   Loop 1 (hot;/srv/app.py:1-3~#12 FOR_ITER) has address 0x7f5b to 0x8100 (bootstrap 0x7ed0)
 *          function: 0x7ed0
 *               end: 0x82b7
 *
 * A bridge's title gives no place. If its operations are logged too, they follow at once, and the
 * bridge is listed again under the place of the first.
 */
#include "runtimes/jitfiles/code_reader.h"

#define SECTION "jit-backend-addr"

struct pypy_log {
	bool is_in_section;
	bool awaits_place; /* The entry below is the bridge whose operations are being read. */
	uint64_t start, end;
	char name[512];
};

/* What follows @prefix, or NULL if @text does not start with it. */
static char *after(char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/*
 * A place in Python code is "FUNCTION;PATH:FIRST_LINE-LINE~#OFFSET OPCODE". The loop's number is
 * left out of the name, so that a loop has one name however often, and in whatever run, it is
 * compiled.
 */
static bool name_by_place(struct pypy_log *log, const char *text, char opening, const char *kind)
{
	const char *function = strchr(text, opening);
	const char *path = function ? strchr(function, ';') : NULL;
	const char *end = path ? strstr(path, "~#") : NULL;
	const char *colon = end ? memrchr(path, ':', end - path) : NULL;
	const char *line = colon ? memchr(colon, '-', end - colon) : NULL;

	if (!line)
		return false;

	const char *file = memrchr(path, '/', colon - path) ?: path;

	snprintf(log->name, sizeof(log->name), "%.*s (%.*s:%.*s) [%s]", (int)(path - function - 1),
		 function + 1, (int)(colon - file - 1), file + 1, (int)(end - line - 1), line + 1,
		 kind);
	return true;
}

static void parse_title(struct pypy_log *log, char *line)
{
	char *end = strstr(line, " has address 0x");

	if (!end)
		return;
	*end = '\0';
	if (!after(line, "Loop ") || !name_by_place(log, line, '(', "loop"))
		snprintf(log->name, sizeof(log->name), "%s", line);
}

static void emit(struct code_reader *reader, const struct pypy_log *log)
{
	if (log->start && log->start <= log->end)
		code_reader_emit(reader, (struct code_event){ .kind = CODE_LOAD,
							      .address = log->start,
							      .size = log->end - log->start,
							      .name = log->name });
	else
		code_reader_skip(reader);
}

static void parse_operation(struct code_reader *reader, struct pypy_log *log, char *line)
{
	char *title = after(line, "# ");

	if (title) {
		log->awaits_place = *log->name && after(title, log->name);
	} else if (log->awaits_place && after(line, "debug_merge_point(")) {
		log->awaits_place = false;
		if (name_by_place(log, line, '\'', "bridge"))
			emit(reader, log);
	}
}

static uint64_t parse_address(const char *text)
{
	uint64_t address;

	return code_parse_hex(&text, &address) ? address : 0;
}

static void parse_line(struct code_reader *reader, void *state, char *line)
{
	struct pypy_log *log = state;
	const char *value;

	if (*line == '[' && strstr(line, "] {" SECTION)) {
		*log = (struct pypy_log){ .is_in_section = true };
	} else if (*line == '[' && strstr(line, "] " SECTION "}")) {
		log->is_in_section = false;
	} else if (!log->is_in_section) {
		parse_operation(reader, log, line);
	} else if ((value = after(line, "function:") ?: after(line, "jump target:"))) {
		log->start = parse_address(value);
	} else if ((value = after(line, "end:"))) {
		log->end = parse_address(value);
		emit(reader, log);
	} else {
		parse_title(log, line);
	}
}

static bool is_mid_entry(const void *state)
{
	return ((const struct pypy_log *)state)->is_in_section;
}

/* Any of its sections will do: others may fill the head before the first of ours. */
static bool recognises(struct cursor head)
{
	static const char opening[] = "] {jit-";

	return !memchr(head.at, 0, head.left) &&
	       memmem(head.at, head.left, opening, strlen(opening));
}

const struct code_format pypy_log_format = {
	.name = "PyPy log",
	.prefix = "pypy-",
	.suffix = ".log",
	.recognises = recognises,
	.state_size = sizeof(struct pypy_log),
	.parse_line = parse_line,
	.is_mid_entry = is_mid_entry,
};
