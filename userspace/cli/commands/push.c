/* stacklog push: sends a store to Grafana Pyroscope. */
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "cli/command.h"
#include "cli/options/option.h"
#include "push/delivery.h"
#include "push/pusher.h"
#include "push/report.h"
#include "store/reader.h"
#include "store/writer.h"

#define DAY_MS (MS_PER_SECOND * 24 * 3600)
#define TENANT_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789!-_.*'()"

enum {
	OPTION_STORE = 256,
	OPTION_CURSOR,
	OPTION_CREDENTIALS_FILE,
	OPTION_CA_FILE,
	OPTION_STATUS,
	OPTION_JSON,
	OPTION_URL,
	OPTION_TENANT,
	OPTION_LABEL,
	OPTION_INTERVAL,
	OPTION_TIMEOUT,
	OPTION_MAX_AGE,
	OPTION_RETRY_FOR,
	OPTION_FORMAT,
};

static const struct argp_option options[] = {
	{ .doc = "The server:", .group = 1 },
	{ "url", OPTION_URL, "URL", 0, "Its base, such as https://pyroscope.example.com" },
	{ "credentials-file", OPTION_CREDENTIALS_FILE, "FILE", 0,
	  "Holds one line: USER:PASSWORD, or Bearer TOKEN" },
	{ "tenant", OPTION_TENANT, "ID", 0, "Send this as X-Scope-OrgID" },
	{ "ca-file", OPTION_CA_FILE, "FILE", 0, "Trust these certificates, not the system's" },
	{ "timeout", OPTION_TIMEOUT, "DURATION", 0, "For one request (default: 30s)" },
	{ "retry-for", OPTION_RETRY_FOR, "DURATION", 0,
	  "Give up after failing this long (default: 1m; with --follow, never)" },
	{ .doc = "What is sent:", .group = 2 },
	{ "store", OPTION_STORE, "PATH", 0,
	  "The store (default: $STACKLOG_STORE, else " STORE_DEFAULT_PATH ")" },
	{ "follow", 'f', NULL, 0, "Go on sending samples as they are recorded" },
	{ "cursor", OPTION_CURSOR, "FILE", 0,
	  "Keeps how far the store was sent (default: a file for this store, URL and tenant in "
	  "$STATE_DIRECTORY, else in the user's state directory)" },
	{ "label", OPTION_LABEL, "NAME=VALUE", 0, "Add a label to every series; may be repeated" },
	{ "interval", OPTION_INTERVAL, "DURATION", 0,
	  "How much one profile covers (default: 15s)" },
	{ "max-age", OPTION_MAX_AGE, "DURATION", 0, "Skip, and count, samples older than this" },
	{ .doc = "The counts:", .group = 3 },
	{ "status", OPTION_STATUS, NULL, 0, "Only show them, and send nothing" },
	{ "format", OPTION_FORMAT, "text|prometheus", 0, "How to show them (default: text)" },
	{ "json", OPTION_JSON, NULL, 0, "As JSON" },
	{ 0 },
};

struct arguments {
	struct push_options push;
	char *url;
	char *cursor;
	enum push_report_format format;
	bool only_status;
};

static void arguments_release(struct arguments *arguments)
{
	push_labels_release(&arguments->push.labels);
	free(arguments->url);
	free(arguments->cursor);
}

static int64_t duration_within_a_day(const char *name, const char *text)
{
	int64_t duration = option_duration(name, text);

	if (duration > DAY_MS)
		option_check(name, error_usage("'%s' is too long; the most is 1d", text));
	return duration;
}

static error_t parse_server_option(int key, const char *text, struct arguments *arguments)
{
	struct http_options *http = &arguments->push.http;

	switch (key) {
	case OPTION_URL:
		free(TAKE(arguments->url));
		option_check("url", http_check_url(text, &arguments->url));
		return 0;
	case OPTION_CREDENTIALS_FILE:
		http->credentials_file = text;
		return 0;
	case OPTION_TENANT:
		if (!text[0] || text[strspn(text, TENANT_CHARACTERS)])
			option_check("tenant",
				     error_usage("use only letters, digits and !-_.*'()"));
		http->tenant = text;
		return 0;
	case OPTION_CA_FILE:
		http->ca_file = text;
		return 0;
	case OPTION_TIMEOUT:
		http->timeout_ms = duration_within_a_day("timeout", text);
		return 0;
	case OPTION_RETRY_FOR:
		arguments->push.patience_ms = option_duration("retry-for", text);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct arguments *arguments = state->input;

	switch (key) {
	case OPTION_STORE:
		if (arguments->push.store)
			argp_error(state, "a push takes one store; run one for each");
		arguments->push.store = text;
		return 0;
	case 'f':
		arguments->push.follow = true;
		return 0;
	case OPTION_CURSOR:
		free(arguments->cursor);
		arguments->cursor = string_copy(text);
		return 0;
	case OPTION_LABEL:
		option_check("label", push_labels_add(&arguments->push.labels, text));
		return 0;
	case OPTION_INTERVAL:
		arguments->push.interval_ms = duration_within_a_day("interval", text);
		return 0;
	case OPTION_MAX_AGE:
		arguments->push.max_age_ms = option_duration("max-age", text);
		return 0;
	case OPTION_STATUS:
		arguments->only_status = true;
		return 0;
	case OPTION_FORMAT:
		if (strcmp(text, "text") != 0 && strcmp(text, "prometheus") != 0)
			argp_error(state, "--format is text or prometheus, not '%s'", text);
		arguments->format = text[0] == 't' ? PUSH_REPORT_TEXT : PUSH_REPORT_PROMETHEUS;
		return 0;
	case OPTION_JSON:
		arguments->format = PUSH_REPORT_JSON;
		return 0;
	case ARGP_KEY_END:
		if (!arguments->url && !(arguments->only_status && arguments->cursor))
			argp_error(state, "give --url, the server to send to");
		return 0;
	default:
		return parse_server_option(key, text, arguments);
	}
}

static const struct argp argp = {
	options, parse_option, NULL,
	"Send a store to Grafana Pyroscope, from where the last push ended."
	"\vExample:\n  stacklog push --follow --url https://pyroscope.example.com \\\n"
	"    --credentials-file /etc/stacklog/push.credentials"
};

/* Returns a descriptor that becomes readable on SIGTERM or SIGINT, or -1. */
static int catch_stop_signals(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	return signalfd(-1, &signals, SFD_CLOEXEC);
}

static struct error *send_store(const struct arguments *arguments)
{
	AUTO(push_progress_release) struct push_progress *progress = NULL;
	AUTO(fd_release) int stop_fd = catch_stop_signals();
	if (stop_fd < 0)
		return error_os(errno, "catching signals");

	struct error *err = push_progress_open(arguments->cursor, &progress);
	if (err)
		return err;

	uint64_t refused_before = progress->samples[PUSH_REFUSED];

	/* A server that hangs up must not end the program. */
	signal(SIGPIPE, SIG_IGN);
	err = push_run(&arguments->push, progress, stop_fd);
	signal(SIGPIPE, SIG_DFL);
	push_report(progress, arguments->format);
	if (err || arguments->push.follow)
		return err;
	if (poll(&(struct pollfd){ stop_fd, POLLIN }, 1, 0) > 0)
		return error_new("stopped; the next push goes on from here");
	if (progress->samples[PUSH_REFUSED] > refused_before)
		return error_new("the server refused %" PRIu64
				 " samples, which will not be sent again",
				 progress->samples[PUSH_REFUSED] - refused_before);
	return NULL;
}

static struct error *show_status(const struct arguments *arguments)
{
	AUTO(push_progress_release) struct push_progress *progress = NULL;

	struct error *err = push_progress_peek(arguments->cursor, &progress);
	if (!err)
		push_report(progress, arguments->format);
	return err;
}

static struct error *run(int argc, char **argv)
{
	AUTO(arguments_release)
	struct arguments arguments = {
		.push = { .http.timeout_ms = 30 * MS_PER_SECOND,
			  .interval_ms = 15 * MS_PER_SECOND },
	};
	struct push_options *push = &arguments.push;

	argp_parse(&argp, argc, argv, 0, NULL, &arguments);
	push->http.url = arguments.url;
	if (!push->store)
		push->store = store_default_path();
	if (!push->patience_ms)
		push->patience_ms = push->follow ? PUSH_FOREVER : 60 * MS_PER_SECOND;
	if (!arguments.cursor) {
		struct error *err = push_progress_default_path(
			push->store, arguments.url, push->http.tenant, &arguments.cursor);
		if (err)
			return err;
	}
	return arguments.only_status ? show_status(&arguments) : send_store(&arguments);
}

const struct command push_command = { "push", "Send the store to Grafana Pyroscope", &argp, run };
