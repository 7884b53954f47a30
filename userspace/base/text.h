/* Names come from other people's programs, and must stay text wherever they are written. */
#pragma once

#include <stddef.h>

/*
 * Returns a copy of @raw that is valid UTF-8 with no control or invisible characters: each
 * offending byte becomes \xNN. The caller frees it.
 */
char *text_escape(const char *raw);
/* Likewise into @out, cut at a character boundary to fit @size, which is at least 1. */
void text_escape_into(char *out, size_t size, const char *raw);
