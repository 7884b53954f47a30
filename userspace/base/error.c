#include "base/error.h"

#include <stdarg.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"

struct error {
	char *message;
	int number;
	int status;
};

/* Declares @name, holding the calling function's formatted arguments. */
#define FORMAT_ARGUMENTS(name, format)                    \
	char name[2048];                                  \
	va_list arguments;                                \
	va_start(arguments, format);                      \
	vsnprintf(name, sizeof(name), format, arguments); \
	va_end(arguments)

static struct error *create(char *message, int number, int status)
{
	return memory_copy(&(struct error){ message, number, status }, sizeof(struct error));
}

static struct error *reword(struct error *error, char *message)
{
	free(error->message);
	error->message = message;
	return error;
}

struct error *error_new(const char *format, ...)
{
	FORMAT_ARGUMENTS(text, format);
	return create(string_copy(text), 0, EXIT_FAILURE);
}

struct error *error_usage(const char *format, ...)
{
	FORMAT_ARGUMENTS(text, format);
	return create(string_copy(text), 0, EXIT_USAGE);
}

struct error *error_os(int number, const char *format, ...)
{
	FORMAT_ARGUMENTS(text, format);
	return create(string_format("%s: %s", text, strerror(number)), number, EXIT_FAILURE);
}

struct error *error_wrap(struct error *error, const char *format, ...)
{
	FORMAT_ARGUMENTS(text, format);
	return reword(error, string_format("%s: %s", text, error->message));
}

struct error *error_remedy(struct error *error, const char *format, ...)
{
	FORMAT_ARGUMENTS(text, format);
	return reword(error, string_format("%s; %s", error->message, text));
}

const char *error_message(const struct error *error)
{
	return error->message;
}

int error_number(const struct error *error)
{
	return error->number;
}

int error_report(struct error *error)
{
	if (!error)
		return EXIT_SUCCESS;

	int status = error->status;

	log_note("%s", error->message);
	error_free(error);
	return status;
}

void error_free(struct error *error)
{
	if (error)
		free(error->message);
	free(error);
}
