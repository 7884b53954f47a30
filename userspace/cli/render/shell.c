#include "cli/render/shell.h"

#include <string.h>

#include "base/memory.h"
#include "base/scope.h"
#include "base/text.h"

#define PLAIN_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-+.,:/@="

/* The caller frees it. */
static char *replace(const char *text, char unwanted, const char *replacement)
{
	char *out = memory_allocate(strlen(text) + 1, strlen(replacement)), *end = out;

	for (; *text; text++) {
		if (*text == unwanted)
			end = stpcpy(end, replacement);
		else
			*end++ = *text;
	}
	return out;
}

void shell_add_option(char **command, const char *option, const char *value)
{
	AUTO(memory_release) char *before = *command;
	AUTO(memory_release) char *quoted = replace(value ?: "", '\'', "'\\''");

	if (!value)
		*command = string_format("%s --%s", before, option);
	else if (*value && !value[strspn(value, PLAIN_CHARACTERS)])
		*command = string_format("%s --%s %s", before, option, value);
	else
		*command = string_format("%s --%s '%s'", before, option, quoted);
}

void shell_add_name(char **command, const char *option, const char *name)
{
	AUTO(memory_release) char *shown = text_escape(name);
	AUTO(memory_release) char *item = replace(shown, ',', "\\,");

	shell_add_option(command, option, item);
}
