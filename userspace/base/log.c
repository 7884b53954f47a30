#include "base/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

/* Allocates nothing, since it also reports that memory has run out. */
void log_note(const char *format, ...)
{
	char raw[4096], safe[4096];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(raw, sizeof(raw), format, arguments);
	va_end(arguments);
	text_escape_into(safe, sizeof(safe), raw);
	fprintf(stderr, "%s: %s\n", program_invocation_short_name, safe);
}
