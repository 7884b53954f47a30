#include "cli/options/rows.h"

#include <string.h>

#include "cli/options/option.h"

struct row_options row_options_default(const char *keys)
{
	struct row_options options = { 0 };

	option_check("by", keys_parse(keys, &options.keys));
	return options;
}

static enum table_measure parse_measure(const char *text)
{
	if (!strcmp(text, "total"))
		return MEASURE_TOTAL;
	if (strcmp(text, "self") != 0)
		option_check("sort", error_usage("'%s' is neither self nor total", text));
	return MEASURE_SELF;
}

static void add_keys(struct row_options *options, const char *text)
{
	if (!options->has_own_keys)
		options->keys.count = 0;
	options->has_own_keys = true;
	option_check("by", keys_parse(text, &options->keys));
}

error_t row_options_parse(struct row_options *options, int key, const char *argument)
{
	if (key == OPTION_BY)
		add_keys(options, argument);
	else if (key == OPTION_SORT)
		options->measure = parse_measure(argument);
	else if (key == OPTION_ROWS)
		options->limit = option_limit("rows", argument);
	else if (key == OPTION_JSON)
		options->json = true;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}
