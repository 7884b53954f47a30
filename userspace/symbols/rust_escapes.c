#include "symbols/rust_escapes.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum {
	MAX_DIGITS = 6,
	FIRST_SURROGATE = 0xd800,
	LAST_SURROGATE = 0xdfff,
	LAST_CODE_POINT = 0x10ffff,
};

/* Returns the length of the escape at @in, or 0 if there is none. */
static size_t read_escape(const char *in, uint32_t *point)
{
	static const char *const escapes[][2] = {
		{ "$SP$", "@" }, { "$BP$", "*" }, { "$RF$", "&" }, { "$LT$", "<" },
		{ "$GT$", ">" }, { "$LP$", "(" }, { "$RP$", ")" }, { "$C$", "," },
	};

	for (size_t i = 0; i < COUNT_OF(escapes); i++) {
		if (strncmp(in, escapes[i][0], strlen(escapes[i][0])) == 0) {
			*point = (uint8_t)*escapes[i][1];
			return strlen(escapes[i][0]);
		}
	}

	size_t digits = in[1] == 'u' ? strspn(in + 2, "0123456789abcdef") : 0;

	if (!digits || digits > MAX_DIGITS || in[2 + digits] != '$')
		return 0;
	*point = strtoul(in + 2, NULL, 16);
	if (*point < ' ' || *point > LAST_CODE_POINT ||
	    (*point >= FIRST_SURROGATE && *point <= LAST_SURROGATE))
		return 0;
	return digits + 3;
}

/* The C library's converters open files, which the helper that demangles may not. */
static char *write_utf_8(char *out, uint32_t point)
{
	static const uint8_t first_bits[] = { 0, 0xc0, 0xe0, 0xf0 };
	int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

	*out++ = (char)(first_bits[more] | point >> 6 * more);
	while (more--)
		*out++ = (char)(0x80 | (point >> 6 * more & 0x3f));
	return out;
}

void rust_finish_unescaping(char *name)
{
	char *out = strchr(name, '$');
	if (!out)
		return;

	for (const char *in = out; *in;) {
		uint32_t point;
		size_t length = *in == '$' ? read_escape(in, &point) : 0;

		if (length) {
			out = write_utf_8(out, point);
			in += length;
		} else if (strncmp(in, "..", 2) == 0) {
			out = mempcpy(out, "::", 2);
			in += 2;
		} else {
			*out++ = *in++;
		}
	}
	*out = 0;
}
