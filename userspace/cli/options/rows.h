/* The options that top, timeline and diff share: how rows are made, ordered and written. */
#pragma once

#include <argp.h>

#include "query/keys.h"
#include "query/table.h"

enum {
	DEFAULT_ROWS = 20
};

/* Each command lists those that it takes, in its own words. */
enum {
	OPTION_ROWS = 'n',
	OPTION_BY = 0x100,
	OPTION_SORT,
	OPTION_JSON,
	FIRST_OWN_OPTION,
};

#define KEYS_HELP "a comma list of any of: " KEY_NAMES "NAME"

struct row_options {
	struct keys keys;
	bool has_own_keys; /* They are not the default. */
	enum table_measure measure;
	size_t limit; /* SIZE_MAX for all rows, and 0 if not given. */
	bool json;
};

struct row_options row_options_default(const char *keys);
/* Returns what an argp parser would. */
error_t row_options_parse(struct row_options *options, int key, const char *argument);
