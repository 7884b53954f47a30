/* What the targets of both importers do with an input. */
#pragma once

#include <assert.h>

#include "formats/folded/folded.h"
#include "formats/perf_script/perf_script.h"
#include "fuzz.h"
#include "reports/report.h"

enum {
	/* Perf's text has a paragraph for each sample, and a folded count may be huge. */
	FUZZ_SAMPLE_LIMIT = 1000
};

typedef struct error *import_reader(FILE *in, struct import *import);

static inline struct error *fuzz_read(import_reader *read, const void *data, size_t size,
				      struct import *import)
{
	AUTO(file_release) FILE *in = fmemopen((void *)data, size, "r");

	return read(in, import);
}

/* Whatever we write, we must read back in full. */
static inline void fuzz_round_trip(struct query_result *result)
{
	AUTO(memory_release) char *text = NULL;
	AUTO(import_release) struct import again;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	folded_write(out, result);
	fclose(out);
	import_init(&again, &(struct import_options){ .comm_first = true,
						      .count = COUNT_ONLY,
						      .frequency = 1000000 });

	AUTO(error_release) struct error *err = fuzz_read(folded_read, text, size, &again);

	assert(!err && again.count == result->summary.samples);
}

static inline void fuzz_reports(struct query_result *result, size_t choice)
{
	struct report_options options = { .by_symbol = choice & 1, .perf = PERF_DEFAULTS };
	AUTO(file_release) FILE *out = fopen("/dev/null", "w");

	options.perf.children = choice & 1;
	options.perf.graph.order = choice & 2 ? ORDER_CALLER : ORDER_CALLEE;
	options.perf.graph.style = (choice >> 2) % GRAPH_NONE;
	perf_script_write(out, result);
	perf_report_write(out, result, &options);
	opreport_write(out, result, &options);
	tau_write(out, result, &options);
}

static inline void fuzz_import(import_reader *read, const uint8_t *data, size_t size)
{
	AUTO(import_release) struct import import;

	import_init(&import,
		    &(struct import_options){ .comm_first = size & 1, .count = size / 2 % 4 });

	AUTO(error_release) struct error *err = fuzz_read(read, data, size, &import);
	struct query_result result = {
		{ .samples = import.count, .weight = import.weight, .stream = import.stream },
		import.profile,
		{ import.samples.items, import.samples.count },
	};

	if (err || import.count > FUZZ_SAMPLE_LIMIT)
		return;
	fuzz_round_trip(&result);
	fuzz_reports(&result, size);
}
