#include "base/text.h"

#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#include "base/memory.h"

enum {
	ESCAPE_LENGTH = 4,
	LAST_CODE_POINT = 0x10ffff
};

/* The length of the harmless multibyte character at @raw, or 0. */
static size_t character_length(const char *raw)
{
	static locale_t utf8;
	mbstate_t state = { 0 };
	wchar_t wide;

	if (!utf8)
		utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);

	locale_t previous = uselocale(utf8);
	size_t length = mbrtowc(&wide, raw, strnlen(raw, 4), &state);

	if (length > 4 || wide > LAST_CODE_POINT || iswcntrl(wide))
		length = 0;
	uselocale(previous);
	return length;
}

void text_escape_into(char *out, size_t size, const char *raw)
{
	size_t used = 0;

	while (*raw) {
		size_t length = *raw >= ' ' && *raw <= '~' ? 1 : character_length(raw);

		if (used + (length ? length : ESCAPE_LENGTH) >= size)
			break;
		if (length) {
			memcpy(out + used, raw, length);
			used += length;
			raw += length;
		} else {
			used += sprintf(out + used, "\\x%02x", (unsigned char)*raw++);
		}
	}
	out[used] = '\0';
}

char *text_escape(const char *raw)
{
	size_t size = strlen(raw) * ESCAPE_LENGTH + 1;
	char *out = memory_resize(NULL, size, 1);

	text_escape_into(out, size, raw);
	return out;
}
