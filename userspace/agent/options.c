#include "agent/options.h"

#include <errno.h>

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
	} else if (key == 'c') {
		options->config_path = argument;
	} else if (key == ARGP_KEY_ARG && !options->is_service) {
		options->command = &state->argv[state->next - 1];
		state->next = state->argc;
	} else {
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp_option service_options[] = {
	{ "config", 'c', "FILE", 0, "Read this file (default: " CONFIG_DEFAULT_PATH ")", 5 },
	{ 0 },
};

const struct argp agent_argp = {
	service_options, parse_rest, NULL,
	"Sample every CPU of this machine, and keep a rolling store of the stacks."
	"\vEach long flag is also a key of the configuration file, as in \"frequency = 49\"; flags "
	"win. SIGHUP reads the file again. SIGTERM writes what was sampled, and stops.\n\n"
	"Example:\n  stacklogd --keep 7d --label region=north",
	children
};

const struct argp record_argp = {
	NULL, parse_rest, "[-- COMMAND [ARGUMENT...]]",
	"Record in the foreground: the whole machine, or a command and all its descendants."
	"\vWith a command, the exit status is the command's. An existing store is added to.\n\n"
	"Example:\n  stacklog record --store build.prof -F 99 -- make",
	children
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
	const char *path = options->config_path;
	struct error *err = NULL;

	config_init(out, options->is_service);
	if (!path && options->is_service &&
	    (access(CONFIG_DEFAULT_PATH, F_OK) == 0 || errno != ENOENT))
		path = CONFIG_DEFAULT_PATH;
	if (path)
		err = config_read_file(out, path);
	for (size_t i = 0; !err && i < options->flags.count; i++) {
		const struct flag *flag = &options->flags.items[i];

		err = config_set(out, flag->key, flag->value);
		if (err)
			err = error_wrap(err, "--%s", config_option(flag->key)->name);
	}
	if (!err && !!options->command + !!out->capture.pid + !!out->capture.cgroup > 1)
		err = error_usage("give only one of --pid, --cgroup and a command");
	return err;
}
