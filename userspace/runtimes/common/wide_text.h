/* Turns a runtime's strings of fixed-width characters into UTF-8. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

enum text_encoding {
	TEXT_LATIN_1 = 1, /* These three are also the width of a character. */
	TEXT_UCS_2 = 2,
	TEXT_UCS_4 = 4,
	TEXT_UTF_16,
};

/* What stands for the part of a name that was cut off. */
#define TEXT_ELLIPSIS "…"

/* Adds no NUL. A NUL or a lone surrogate, which a name cannot hold, becomes U+FFFD. */
void wide_text_append(struct buffer *out, struct cursor text, enum text_encoding encoding);
