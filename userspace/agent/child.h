/* The command of `stacklog record`, held back until the sampler follows it. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

struct child {
	pid_t pid; /* 0 if there is none, or once it has exited. */
	int gate;
	int status; /* As a shell would report it. */
};

/* Call it before signals are blocked. If the agent exits first, the command is never run. */
struct error *child_prepare(char **command, struct child *out);
void child_run(struct child *child);
/* Takes the status from wait(). */
void child_exited(struct child *child, int wait_status);
