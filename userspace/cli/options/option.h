/* Arguments of the reading commands' options. A bad one is reported, and ends the program. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* @name is the option's, without dashes. @error may be NULL. */
void option_check(const char *name, struct error *error);
/* Returns @text, once it is known to be a time. */
const char *option_time(const char *name, const char *text);
/* In milliseconds; never 0. */
int64_t option_duration(const char *name, const char *text);
int64_t option_integer(const char *name, const char *text, int64_t least, int64_t most);
/* From 0 to 100. */
double option_percent(const char *name, const char *text);
/* A limit, where 0 stands for none and gives SIZE_MAX. */
size_t option_limit(const char *name, const char *text);
