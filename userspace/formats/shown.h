/* Text as results show it: escaped, kept once, and padded by its width on a terminal. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "profile/profile.h"
#include "query/result.h"

/* Returns @raw escaped, as a string of @profile. Texts that read the same have the same id. */
uint32_t shown_text(struct profile *profile, const char *raw);
/* @raw escaped, as a JSON string. */
json_t *json_of_name(const char *raw);
/* @name, or "[unknown]" if it is empty. */
const char *shown_name(const char *name);
/* The columns of a terminal that @text takes. It must be escaped. */
size_t shown_width(const char *text);
/* Writes @text, which must be escaped, then spaces up to @width. */
void shown_write_padded(FILE *out, const char *text, size_t width);
/* Writes the `#` line that states the window and the quality. */
void shown_write_summary(FILE *out, const struct query_summary *summary);
/* Writes the `# key : value` lines of perf's --header, fences included. */
void shown_write_host(FILE *out, const struct query_summary *summary);
