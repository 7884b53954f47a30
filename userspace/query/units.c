#include "query/units.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/memory.h"

static const struct unit units[] = {
	[EVENT_CPU] = { .title = "CPU time",
			.is_time = true,
			.rate_words = "cores",
			.rate_heading = "CORES",
			.rate_field = "cores",
			.rate_in_text = 1,
			.rate_in_json = 1 },
	[EVENT_OTHER] = { .rate_words = "a second",
			  .rate_heading = "PER SEC",
			  .rate_field = "per_second",
			  .rate_in_text = NS_PER_SECOND,
			  .rate_in_json = NS_PER_SECOND },
	[EVENT_WAIT] = { .title = "thread time",
			 .is_time = true,
			 .amount_field = "seconds",
			 .amount_weight = NS_PER_SECOND,
			 .folded_weight = NS_PER_MS,
			 .rate_words = "threads",
			 .rate_heading = "THREADS",
			 .rate_field = "threads",
			 .rate_in_text = 1,
			 .rate_in_json = 1 },
	[EVENT_MEMORY] = { .title = "growth",
			   .amount_field = "bytes",
			   .amount_weight = 1,
			   .folded_weight = 1,
			   .rate_words = "MiB/s",
			   .rate_heading = "MiB/s",
			   .rate_field = "bytes_per_second",
			   .rate_in_text = NS_PER_SECOND / 0x1p20,
			   .rate_in_json = NS_PER_SECOND },
};

const struct unit *unit_of(const struct stream *stream)
{
	return &units[stream->event_kind < COUNT_OF(units) ? stream->event_kind : EVENT_OTHER];
}

struct amount_text unit_format_bytes(uint64_t bytes)
{
	static const char *const names[] = { "KiB", "MiB", "GiB", "TiB" };
	double value = (double)bytes / 1024;
	struct amount_text out;
	size_t name = 0;

	for (; value >= 1024 && name + 1 < COUNT_OF(names); name++)
		value /= 1024;
	snprintf(out.text, sizeof(out.text), "%.1f %s", value, names[name]);
	return out;
}

struct amount_text unit_format(const struct stream *stream, uint64_t weight)
{
	struct amount_text out;

	if (stream->event_kind == EVENT_MEMORY)
		return unit_format_bytes(weight);
	if (unit_of(stream)->is_time)
		snprintf(out.text, sizeof(out.text), "%.2f s", (double)weight / NS_PER_SECOND);
	else
		snprintf(out.text, sizeof(out.text), "%" PRIu64, weight);
	return out;
}
