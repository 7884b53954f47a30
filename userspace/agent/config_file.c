/* The configuration file: KEY = VALUE lines, where each key is the name of a flag. */
#include <ini.h>
#include <string.h>

#include "agent/config.h"
#include "base/io.h"

enum {
	LARGEST_FILE = 1 << 20
};

struct reading {
	struct config *config;
	struct error *err;
};

static struct error *set_by_name(struct config *config, const char *name, const char *value)
{
	for (const struct argp_option *option = config_options; option->doc; option++) {
		if (option->name && strcasecmp(option->name, name) == 0)
			return config_set(config, option->key, value);
	}
	return error_new("there is no such key; the keys are the flags in stacklogd --help");
}

/* Quotes around a value are a habit from other files, and are not a part of it. */
static struct error *set_unquoted(struct config *config, const char *name, const char *value)
{
	if (*value != '"' && *value != '\'')
		return set_by_name(config, name, value);

	int length = (int)strlen(value);

	if (length < 2 || value[length - 1] != *value)
		return error_new("the quote is not closed; # or ; after a space starts a comment");

	AUTO(memory_release) char *inner = string_format("%.*s", length - 2, value + 1);

	return set_by_name(config, name, inner);
}

/* Sections are only headings. */
static int take_line(void *context, const char *section, const char *name, const char *value)
{
	struct reading *reading = context;
	struct error *err = set_unquoted(reading->config, name, value);

	reading->err = err ? error_wrap(err, "%s", name) : NULL;
	return !err;
}

struct error *config_read_file(struct config *config, const char *path)
{
	AUTO(buffer_release) struct buffer text = { 0 };
	struct error *err = io_read_file(path, LARGEST_FILE, &text);
	if (err)
		return err;
	if (strlen((const char *)text.bytes) != text.size)
		return error_new("%s is not text; save it as UTF-8", path);
	if (memchr(text.bytes, '\r', text.size) && !memchr(text.bytes, '\n', text.size))
		return error_new("%s: its lines end in CR alone; save it with LF or CRLF", path);

	struct reading reading = { config };

	ini_allow_multiline = false;
	ini_inline_comment_prefixes = "#;";
	ini_stop_on_first_error = true;
	ini_use_stack = false;
	ini_initial_alloc = ini_max_line = (int)text.size + 3;

	int line = ini_parse_string((const char *)text.bytes, take_line, &reading);
	AUTO(error_release) struct error *cause = reading.err;

	if (line)
		return error_new("%s, line %d: %s", path, line,
				 cause ? error_message(cause) : "expected KEY = VALUE");
	return NULL;
}
