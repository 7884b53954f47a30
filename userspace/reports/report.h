/* Text reports in the layouts of other profilers. */
#pragma once

#include <stdio.h>

#include "query/result.h"
#include "reports/perf_options.h"

struct report_options {
	double percent_limit; /* Rows below it are left out. */
	bool header;
	bool by_symbol; /* For opreport. */
	struct perf_options perf;
};

/* Each adds to the strings of @result. Perf's filters also remove samples from it. */
void perf_report_write(FILE *out, struct query_result *result,
		       const struct report_options *options);
void opreport_write(FILE *out, struct query_result *result, const struct report_options *options);
void tau_write(FILE *out, struct query_result *result, const struct report_options *options);
