#include "agent/options.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>

#include "base/log.h"
#include "base/quantity.h"

#define SYSTEM_CONFIG_PATH "/etc/stacklog/stacklog.conf"
#define CONFIG_HELP(path) "Read this file (default: " path ")"

enum {
	KEY_CONFIG = 'c',
	KEY_RELOAD = 0x200
};

/* `make install` leaves a link to its configuration file, so that one build serves any prefix. */
static char *default_config_path(void)
{
	AUTO(memory_release) char *self = realpath("/proc/self/exe", NULL);
	AUTO(memory_release)
	char *link =
		self ? string_format("%s/../share/stacklog/default.conf", dirname(self)) : NULL;
	char target[PATH_MAX];
	ssize_t length = link ? readlink(link, target, sizeof(target)) : -1;

	return length < 0 ? string_copy(SYSTEM_CONFIG_PATH)
			  : string_format("%.*s", (int)length, target);
}

/* Values are checked here, so that a wrong flag is wrong usage, and applied after the file. */
static error_t parse_setting(int key, char *argument, struct argp_state *state)
{
	const struct argp_option *option = config_option(key);
	struct options *options = state->input;

	if (!option)
		return ARGP_ERR_UNKNOWN;

	AUTO(config_release) struct config trial = { 0 };
	AUTO(error_release) struct error *err = config_set(&trial, key, argument);

	if (err)
		argp_error(state, "--%s: %s", option->name, error_message(err));
	array_push(&options->flags, (struct flag){ key, argument });
	return 0;
}

static const struct argp settings_argp = { config_options, parse_setting };
static const struct argp_child children[] = { { &settings_argp }, { 0 } };

static error_t parse_rest(int key, char *argument, struct argp_state *state)
{
	struct options *options = state->input;

	if (key == ARGP_KEY_INIT) {
		state->child_inputs[0] = options;
	} else if (key == KEY_CONFIG) {
		if (options->config_path)
			log_note("config is given more than once: %s replaces %s", argument,
				 options->config_path);
		options->config_path = argument;
	} else if (key == KEY_RELOAD) {
		if (options->reload_pid)
			argp_error(state, "--reload takes one agent");

		AUTO(error_release)
		struct error *err =
			quantity_parse_integer(argument, 1, INT_MAX, &options->reload_pid);

		if (err)
			argp_error(state, "--reload: %s", error_message(err));
	} else if (key == ARGP_KEY_ARG && !options->is_service) {
		options->command = &state->argv[state->next - 1];
		state->next = state->argc;
	} else {
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static char *name_default_config(int key, const char *text, void *input)
{
	if (key != KEY_CONFIG)
		return (char *)text;

	AUTO(memory_release) char *path = default_config_path();

	return string_format(CONFIG_HELP("%s"), path);
}

static const struct argp_option service_options[] = {
	{ .name = "config",
	  .key = KEY_CONFIG,
	  .arg = "FILE",
	  .doc = CONFIG_HELP(SYSTEM_CONFIG_PATH),
	  .group = 5 },
	{ .name = "reload",
	  .key = KEY_RELOAD,
	  .arg = "PID",
	  .doc = "Check the file, have this running agent apply it, and fail if it does not" },
	{ 0 },
};

const struct argp agent_argp = {
	.options = service_options,
	.parser = parse_rest,
	.doc = "Sample every CPU of this machine, and keep a rolling store of the stacks."
	       "\vEach long flag is also a key of the configuration file, as in \"frequency = "
	       "49\"; flags "
	       "win. SIGHUP reads the file again. SIGTERM writes what was sampled, and stops.\n\n"
	       "Example:\n  stacklogd --keep 7d --label region=north",
	.children = children,
	.help_filter = name_default_config,
};

const struct argp record_argp = {
	.parser = parse_rest,
	.args_doc = "[-- COMMAND [ARGUMENT...]]",
	.doc = "Record in the foreground: the whole machine, or a command and all its descendants."
	       "\vWith a command, the exit status is the command's. One that is still running when "
	       "--duration is over is sent SIGTERM, and the exit status is then 124. An existing "
	       "store is "
	       "added to.\n\n"
	       "Example:\n  stacklog record --store build.prof -F 99 -- make",
	.children = children,
};

void options_parse(int argc, char **argv, bool is_service, struct options *out)
{
	*out = (struct options){ is_service };
	argp_err_exit_status = EXIT_USAGE;
	argp_parse(is_service ? &agent_argp : &record_argp, argc, argv, ARGP_IN_ORDER, NULL, out);
}

void options_release(struct options *options)
{
	array_release(&options->flags);
}

struct error *options_configure(const struct options *options, struct config *out)
{
	AUTO(memory_release) char *default_path = default_config_path();
	const char *path = options->config_path;
	struct error *err = NULL;

	config_init(out, options->is_service);
	if (!path && options->is_service && (access(default_path, F_OK) == 0 || errno != ENOENT))
		path = default_path;
	if (path)
		err = config_read_file(out, path);
	config_end_source(out);
	for (size_t i = 0; !err && i < options->flags.count; i++) {
		const struct flag *flag = &options->flags.items[i];

		err = config_set(out, flag->key, flag->value);
		if (err)
			err = error_wrap(err, "--%s", config_option(flag->key)->name);
	}
	if (!err && !!options->command + !!out->capture.pids.count + !!out->capture.cgroup > 1)
		err = error_usage("give only one of --pid, --cgroup and a command");
	if (!err && out->capture.with_descendants && !out->capture.pids.count)
		err = error_usage("--descendants goes with --pid; a command's are always recorded");
	return err ?: config_check_event(out);
}
