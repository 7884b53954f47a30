/* A command of the CLI. The one table of them drives dispatch, help, man pages and completion. */
#pragma once

#include <argp.h>

#include "base/error.h"

struct command {
	const char *name;
	const char *summary;
	/* Its doc ends, after the \v, with an example. */
	const struct argp *argp;
	/* argv[0] is "stacklog NAME". Wrong usage goes to argp_error() or is an error_usage(). */
	struct error *(*run)(int argc, char **argv);
};

extern const struct command *const commands[];
extern const size_t command_count;
