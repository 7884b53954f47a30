#include "formats/prometheus.h"

#include <string.h>

#include "base/scope.h"
#include "base/text.h"

void prometheus_family(FILE *out, const char *name, const char *help)
{
	const char *suffix = strrchr(name, '_');

	fprintf(out, "# HELP stacklog_%s %s\n# TYPE stacklog_%s %s\n", name, help, name,
		suffix && strcmp(suffix, "_total") == 0 ? "counter" : "gauge");
}

static void write_label(FILE *out, const struct prometheus_label *label)
{
	AUTO(memory_release) char *value = text_escape(label->value);

	fprintf(out, "%s=\"", label->name);
	for (const char *at = value; *at; at++)
		fprintf(out, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
	fputc('"', out);
}

void prometheus_sample(FILE *out, const char *name, const struct prometheus_label *labels,
		       double value)
{
	fprintf(out, "stacklog_%s", name);
	for (const struct prometheus_label *label = labels; label && label->name; label++) {
		fputc(label == labels ? '{' : ',', out);
		write_label(out, label);
	}
	fprintf(out, "%s %.15g\n", labels ? "}" : "", value);
}
