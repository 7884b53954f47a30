#include "sampler/perf_events.h"

#include <linux/perf_event.h>
#include <string.h>

#include "base/memory.h"

#define SOFTWARE(id) .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_##id
#define HARDWARE(id) .type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_##id

/* Periods are prime, so that they do not keep time with a loop. */
static const struct perf_event_kind events[] = {
	{ .name = "cpu-clock", .alias = "cpu", SOFTWARE(CPU_CLOCK) },
	{ .name = "task-clock", SOFTWARE(CPU_CLOCK) },
	{ .name = "page-faults", .alias = "faults", SOFTWARE(PAGE_FAULTS), .period = 211 },
	{ .name = "minor-faults", SOFTWARE(PAGE_FAULTS_MIN), .period = 211 },
	{ .name = "major-faults", SOFTWARE(PAGE_FAULTS_MAJ), .period = 1 },
	{ .name = "alignment-faults", SOFTWARE(ALIGNMENT_FAULTS), .period = 1 },
	{ .name = "emulation-faults", SOFTWARE(EMULATION_FAULTS), .period = 1 },
	{ .name = "context-switches", .alias = "cs", SOFTWARE(CONTEXT_SWITCHES), .period = 31 },
	{ .name = "cpu-migrations", .alias = "migrations", SOFTWARE(CPU_MIGRATIONS), .period = 1 },
	{ .name = "cycles", .alias = "cpu-cycles", HARDWARE(CPU_CYCLES), .period = 10000019 },
	{ .name = "ref-cycles", HARDWARE(REF_CPU_CYCLES), .period = 10000019 },
	{ .name = "bus-cycles", HARDWARE(BUS_CYCLES), .period = 100003 },
	{ .name = "instructions", HARDWARE(INSTRUCTIONS), .period = 10000019 },
	{ .name = "branches",
	  .alias = "branch-instructions",
	  HARDWARE(BRANCH_INSTRUCTIONS),
	  .period = 2000003 },
	{ .name = "branch-misses", HARDWARE(BRANCH_MISSES), .period = 100003 },
	{ .name = "cache-references", HARDWARE(CACHE_REFERENCES), .period = 100003 },
	{ .name = "cache-misses", HARDWARE(CACHE_MISSES), .period = 100003 },
	{ .name = "stalled-cycles-frontend",
	  .alias = "idle-cycles-frontend",
	  HARDWARE(STALLED_CYCLES_FRONTEND),
	  .period = 2000003 },
	{ .name = "stalled-cycles-backend",
	  .alias = "idle-cycles-backend",
	  HARDWARE(STALLED_CYCLES_BACKEND),
	  .period = 2000003 },
};

const struct perf_event_kind *const default_perf_event = events;

struct error *perf_event_find(const char *name, const struct perf_event_kind **out)
{
	AUTO(memory_release) char *known = NULL;

	for (const struct perf_event_kind *event = events; event < events + COUNT_OF(events);
	     event++) {
		if (strcmp(event->name, name) == 0 ||
		    (event->alias && strcmp(event->alias, name) == 0)) {
			*out = event;
			return NULL;
		}

		AUTO(memory_release) char *before = known;

		known = string_format("%s%s%s", before ?: "", before ? ", " : "", event->name);
	}
	if (strcmp(name, "wait") == 0 || strcmp(name, "wall") == 0)
		return error_usage("waits are recorded beside the CPU, with --wait-frequency HZ");
	if (strcmp(name, "memory") == 0)
		return error_usage("memory is recorded beside the CPU, with --memory-growth yes");
	return error_usage("'%s' is none of %s", name, known);
}

bool perf_event_is_hardware(const struct perf_event_kind *event)
{
	return event->type == PERF_TYPE_HARDWARE;
}
