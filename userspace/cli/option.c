#include "cli/option.h"

#include <string.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "query/moment.h"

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
	char *end;
	double percent = strtod(text, &end);

	if (end == text || (*end && strcmp(end, "%") != 0) || !(percent >= 0 && percent <= 100))
		option_check(name, error_usage("'%s' is not a percentage from 0 to 100", text));
	return percent;
}

size_t option_limit(const char *name, const char *text)
{
	return (size_t)option_integer(name, text, 0, INT32_MAX) ?: SIZE_MAX;
}

enum table_measure option_measure(const char *name, const char *text)
{
	if (!strcmp(text, "total"))
		return MEASURE_TOTAL;
	if (strcmp(text, "self") != 0)
		option_check(name, error_usage("'%s' is neither self nor total", text));
	return MEASURE_SELF;
}
