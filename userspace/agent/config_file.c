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
		if (option->name && strcmp(option->name, name) == 0)
			return config_set(config, option->key, value);
	}
	return error_new("there is no such key; the keys are the flags in stacklogd --help");
}

/* Sections are only headings. */
static int take_line(void *context, const char *section, const char *name, const char *value)
{
	struct reading *reading = context;
	struct error *err = set_by_name(reading->config, name, value);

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

	struct reading reading = { config };

	ini_allow_multiline = false;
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
