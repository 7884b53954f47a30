#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"

static void *require(void *memory)
{
	if (!memory) {
		log_note("out of memory");
		_Exit(EXIT_FAILURE);
	}
	return memory;
}

void *memory_allocate(size_t count, size_t size)
{
	return require(calloc(count ? count : 1, size ? size : 1));
}

void *memory_resize(void *memory, size_t count, size_t size)
{
	return require(reallocarray(memory, count ? count : 1, size ? size : 1));
}

void *memory_copy(const void *memory, size_t size)
{
	void *copy = memory_resize(NULL, size, 1);

	return size ? memcpy(copy, memory, size) : copy;
}

char *string_copy(const char *string)
{
	return require(strdup(string));
}

char *string_format(const char *format, ...)
{
	va_list arguments;
	char *string;

	va_start(arguments, format);
	int length = vasprintf(&string, format, arguments);
	va_end(arguments);
	return require(length < 0 ? NULL : string);
}
