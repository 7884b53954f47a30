#include "cli/options/rows.h"

#include <string.h>

#include "cli/options/option.h"

struct row_options row_options_default(const char *keys)
{
	struct row_options options = { 0 };

	row_options_parse(&options, OPTION_BY, keys);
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

error_t row_options_parse(struct row_options *options, int key, const char *argument)
{
	if (key == OPTION_BY)
		option_check("by", keys_parse(argument, &options->keys));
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
