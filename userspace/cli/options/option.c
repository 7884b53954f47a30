#include "cli/options/option.h"

#include "base/clock.h"
#include "base/quantity.h"
#include "query/moment.h"
#include "reports/perf_options.h"

void option_check(const char *name, struct error *error)
{
	if (error)
		exit(error_report(error_wrap(error, "--%s", name)));
}

const char *option_time(const char *name, const char *text)
{
	int64_t moment;

	option_check(name, moment_parse(text, clock_wall_ms(), &moment));
	return text;
}

int64_t option_duration(const char *name, const char *text)
{
	int64_t duration = 0;

	option_check(name, quantity_parse_duration(text, &duration));
	if (!duration)
		option_check(name, error_usage("'%s' is too short; the least is 1ms", text));
	return duration;
}

int64_t option_integer(const char *name, const char *text, int64_t least, int64_t most)
{
	int64_t value = 0;

	option_check(name, quantity_parse_integer(text, least, most, &value));
	return value;
}

double option_percent(const char *name, const char *text)
{
	double percent = 0;

	option_check(name, perf_parse_percent(text, &percent));
	return percent;
}

size_t option_limit(const char *name, const char *text)
{
	return (size_t)option_integer(name, text, 0, INT32_MAX) ?: SIZE_MAX;
}
