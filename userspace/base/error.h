/* Errors gain context on the way up and are printed once, at the top. NULL is success. */
#pragma once

#include "base/scope.h"

#define ERROR_MAKER(index) \
	__attribute__((format(printf, index, (index) + 1), warn_unused_result, returns_nonnull))

enum {
	EXIT_USAGE = 2
};

struct error;

struct error *error_new(const char *format, ...) ERROR_MAKER(1);
/* A mistake on the command line: the program exits with EXIT_USAGE. */
struct error *error_usage(const char *format, ...) ERROR_MAKER(1);
/* "context: strerror(@number)". */
struct error *error_os(int number, const char *format, ...) ERROR_MAKER(2);
/* Puts "context: " before the message. Takes @error and returns it. */
struct error *error_wrap(struct error *error, const char *format, ...) ERROR_MAKER(2);
/* Puts "; remedy" after the message. Takes @error and returns it. */
struct error *error_remedy(struct error *error, const char *format, ...) ERROR_MAKER(2);

const char *error_message(const struct error *error);
/* The errno behind @error, or 0. */
int error_number(const struct error *error);
/* Prints and frees @error, which may be NULL. Returns the exit status that it calls for. */
int error_report(struct error *error);
void error_free(struct error *error);
DEFINE_RELEASE(error, error_free)
