/* Shows on stdout what became of the samples, over the whole life of a cursor. */
#pragma once

#include "push/progress.h"

enum push_report_format {
	PUSH_REPORT_TEXT,
	PUSH_REPORT_JSON,
	PUSH_REPORT_PROMETHEUS,
};

void push_report(const struct push_progress *progress, enum push_report_format format);
