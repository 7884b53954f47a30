/* Names come from other people's programs, and must stay text wherever they are written. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/*
 * Returns a copy of @raw that is valid UTF-8 with no control or invisible characters: each
 * offending byte becomes \xNN. The caller frees it.
 */
char *text_escape(const char *raw);
/* Likewise into @out, cut at a character boundary to fit @size, which is at least 1. */
void text_escape_into(char *out, size_t size, const char *raw);

#define TEXT_MAX_CHARACTER_BYTES 4

/*
 * Writes the character @point as UTF-8, and returns its length. Returns 0 for what no name can
 * hold: NUL, a surrogate, or a number past Unicode's last. Unlike iconv() it opens no file, so
 * confined helpers can use it.
 */
size_t text_encode(uint32_t point, char out[TEXT_MAX_CHARACTER_BYTES]);
