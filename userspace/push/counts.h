/* Shows on stdout what became of the samples, over the whole life of a cursor. */
#pragma once

#include "push/progress.h"

enum push_counts_format {
	PUSH_COUNTS_TEXT,
	PUSH_COUNTS_JSON,
	PUSH_COUNTS_PROMETHEUS,
};

void push_counts_print(const struct push_progress *progress, enum push_counts_format format);
