#include "base/text.h"

#include <locale.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#include "base/memory.h"

enum {
	ESCAPE_LENGTH = 4,
	FIRST_SURROGATE = 0xd800,
	LAST_SURROGATE = 0xdfff,
	LAST_CODE_POINT = 0x10ffff
};

/*
 * Unicode's default ignorable code points, and its marks of annotation. They show as nothing, so
 * two names would look alike, and some reverse the text that follows them.
 */
static bool is_invisible(wchar_t wide)
{
	static const struct {
		wchar_t first, last;
	} ranges[] = {
		{ 0xad, 0xad },       { 0x34f, 0x34f },     { 0x61c, 0x61c },
		{ 0x115f, 0x1160 },   { 0x17b4, 0x17b5 },   { 0x180b, 0x180f },
		{ 0x200b, 0x200f },   { 0x202a, 0x202e },   { 0x2060, 0x206f },
		{ 0x3164, 0x3164 },   { 0xfe00, 0xfe0f },   { 0xfeff, 0xfeff },
		{ 0xffa0, 0xffa0 },   { 0xfff0, 0xfffb },   { 0x1bca0, 0x1bca3 },
		{ 0x1d173, 0x1d17a }, { 0xe0000, 0xe0fff },
	};

	for (size_t i = 0; i < COUNT_OF(ranges) && wide >= ranges[i].first; i++) {
		if (wide <= ranges[i].last)
			return true;
	}
	return false;
}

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

	if (length > 4 || wide > LAST_CODE_POINT || iswcntrl(wide) || is_invisible(wide))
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

size_t text_encode(uint32_t point, char out[TEXT_MAX_CHARACTER_BYTES])
{
	static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	size_t trailing = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

	if (!point || point > LAST_CODE_POINT ||
	    (point >= FIRST_SURROGATE && point <= LAST_SURROGATE))
		return 0;
	out[0] = (char)(leads[trailing] | point >> 6 * trailing);
	for (size_t i = 1; i <= trailing; i++)
		out[i] = (char)(0x80 | (point >> 6 * (trailing - i) & 0x3f));
	return trailing + 1;
}
