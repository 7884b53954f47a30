/* Names as a flame graph page shows them. */
#pragma once

#include <jansson.h>

#include "base/scope.h"
#include "base/text.h"

static inline json_t *flame_text(const char *raw)
{
	AUTO(memory_release) char *text = text_escape(raw);

	return json_string(text);
}

static inline const char *flame_known(const char *name)
{
	return *name ? name : "[unknown]";
}
