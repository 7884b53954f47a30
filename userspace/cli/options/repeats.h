/* What becomes of an option that is given more than once. */
#pragma once

#include <argp.h>

/* A flag of struct argp_option, which argp ignores: each use adds to the earlier ones. */
#define OPTION_ADDS_UP 0x1000

/* For an option that its own parser watches. @name has no dashes. */
void repeats_note(const char *name, const char *earlier, const char *later);
/* As argp_parse(), and notes each value that a later use of its option overrides. */
void repeats_parse(const struct argp *argp, int argc, char **argv, unsigned flags, void *input);
