#pragma once

#include "agent/options.h"

/* Records until told to stop. On success, *@status is the exit status: a command's, if any. */
struct error *loop_run(const struct options *options, int *status);
