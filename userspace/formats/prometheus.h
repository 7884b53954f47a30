/* Prometheus's text format. Names get the prefix "stacklog_". */
#pragma once

#include <stdio.h>

struct prometheus_label {
	const char *name;
	const char *value; /* Not escaped. */
};

/* A list of labels for prometheus_sample(). */
#define PROMETHEUS_LABELS(...) ((const struct prometheus_label[]){ __VA_ARGS__, { 0 } })

/* Starts a metric, which is a counter if @name ends in "_total" and else a gauge. */
void prometheus_family(FILE *out, const char *name, const char *help);
/* @labels may be NULL. */
void prometheus_sample(FILE *out, const char *name, const struct prometheus_label *labels,
		       double value);
