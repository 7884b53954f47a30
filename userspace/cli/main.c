/* stacklog: finds the command and runs it. */
#include <errno.h>
#include <signal.h>
#include <string.h>

#include "base/memory.h"
#include "cli/command.h"

const char *argp_program_version = "stacklog " STACKLOG_VERSION;

struct invocation {
	const struct command *command;
	int argc;
	char **argv;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct invocation *invocation = state->input;

	if (key == ARGP_KEY_NO_ARGS)
		argp_state_help(state, stderr,
				ARGP_HELP_STD_HELP ^ ARGP_HELP_EXIT_OK ^ ARGP_HELP_EXIT_ERR);
	if (key != ARGP_KEY_ARG)
		return ARGP_ERR_UNKNOWN;
	if (strcmp(argument, "help") == 0) {
		if (state->next == state->argc)
			argp_state_help(state, stdout, ARGP_HELP_STD_HELP);
		/* "help top" becomes "top --help". */
		argument = state->argv[state->next - 1] = state->argv[state->next];
		state->argv[state->next] = "--help";
	}
	for (size_t i = 0; i < command_count; i++) {
		if (strcmp(commands[i]->name, argument) == 0)
			invocation->command = commands[i];
	}
	if (!invocation->command)
		argp_error(state, "there is no command '%s'", argument);
	invocation->argc = state->argc - state->next + 1;
	invocation->argv = state->argv + state->next - 1;
	state->next = state->argc;
	return 0;
}

static struct argp_option *list_commands(void)
{
	struct argp_option *options = memory_allocate(command_count + 3, sizeof(*options));
	struct argp_option *option = options;

	*option++ = (struct argp_option){ .doc = "Commands:", .group = 1 };
	for (size_t i = 0; i < command_count; i++)
		*option++ = (struct argp_option){ .name = commands[i]->name,
						  .flags = OPTION_DOC | OPTION_NO_USAGE,
						  .doc = commands[i]->summary };
	*option = (struct argp_option){ .doc = "Options:", .group = -1 };
	return options;
}

int main(int argc, char **argv)
{
	AUTO(memory_release) struct argp_option *options = list_commands();
	const struct argp argp = { options, parse_option, "COMMAND [ARGUMENT...]",
				   "Record what a machine does, and ask about it later."
				   "\vExample:\n  stacklog top --at 02:47 --for 2m\n\n"
				   "Each command has a --help of its own." };
	struct invocation invocation = { 0 };

	argp_err_exit_status = EXIT_USAGE;
	/* A closed pipe ends the program quietly, even if our parent ignores the signal. */
	signal(SIGPIPE, SIG_DFL);
	argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &invocation);
	if (!invocation.command)
		return EXIT_USAGE;

	AUTO(memory_release) char *name = string_format("stacklog %s", invocation.command->name);

	invocation.argv[0] = name;

	struct error *err = invocation.command->run(invocation.argc, invocation.argv);

	if (!err && (fflush(stdout) || ferror(stdout)))
		err = error_os(errno, "writing the output");
	return error_report(err);
}
