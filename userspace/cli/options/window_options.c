#include "cli/options/window_options.h"

#include <sys/param.h>

#include "base/clock.h"
#include "cli/options/option.h"
#include "query/moment.h"

/* "02:47" may mean any second of that minute, so this much around it covers them all. */
#define DEFAULT_AROUND_MS (120 * MS_PER_SECOND)
#define HOUR_MS (3600 * MS_PER_SECOND)

error_t window_options_parse(struct window_options *options, int key, const char *argument)
{
	if (key == OPTION_SINCE)
		options->since = option_time("since", argument);
	else if (key == OPTION_UNTIL)
		options->until = option_time("until", argument);
	else if (key == OPTION_AT)
		options->at = option_time("at", argument);
	else if (key == OPTION_FOR)
		options->for_ms = option_duration("for", argument);
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

bool window_is_given(const struct window_options *options)
{
	return options->since || options->until || options->at || options->for_ms;
}

static struct error *settle_centred(const struct window_options *options, int64_t now,
				    struct window *out)
{
	int64_t length = options->for_ms ?: DEFAULT_AROUND_MS, centre;

	if (options->since || options->until)
		return error_usage("--at cannot go with --since or --until; give --at with --for");

	struct error *err = moment_parse(options->at, now, &centre);

	if (!err)
		*out = (struct window){ centre - length / 2, centre - length / 2 + length };
	return err;
}

static struct error *settle_end(const struct window_options *options, struct window span,
				int64_t now, struct window *window)
{
	if (options->until)
		return moment_parse(options->until, now, &window->until_ms);
	if (!options->since)
		window->until_ms = span.until_ms ?: now;
	else if (options->for_ms)
		window->until_ms = window->since_ms + options->for_ms;
	else
		window->until_ms = MAX(MAX(now, span.until_ms), window->since_ms + 1);
	return NULL;
}

static int64_t default_start(const struct window_options *options, struct window span, int64_t end)
{
	if (options->for_ms)
		return end - options->for_ms;
	if (!span.until_ms || span.since_ms >= end)
		return end - (options->default_ms ?: HOUR_MS);
	if (options->until || !options->default_ms)
		return span.since_ms;
	return MAX(span.since_ms, end - options->default_ms);
}

struct error *window_settle(const struct window_options *options, struct window span,
			    int64_t now_ms, struct window *out)
{
	if (options->at)
		return settle_centred(options, now_ms, out);
	if (options->since && options->until && options->for_ms)
		return error_usage("--since, --until and --for are one too many; give two of them");

	struct error *err =
		options->since ? moment_parse(options->since, now_ms, &out->since_ms) : NULL;

	if (err || (err = settle_end(options, span, now_ms, out)))
		return err;
	if (!options->since)
		out->since_ms = default_start(options, span, out->until_ms);
	if (out->since_ms >= out->until_ms)
		return error_usage(
			"the window must end after it starts, but '%s' is %s and '%s' is %s",
			options->since, moment_format(out->since_ms, "%F %T %Z").text,
			options->until, moment_format(out->until_ms, "%F %T %Z").text);
	return NULL;
}
