/* Lists each runtime that the samples ran in, with its version and whether its frames were read. */
#pragma once

#include "query/result.h"

/* Prints nothing if there is none. */
void doctor_print_runtimes(const struct query_result *result);
