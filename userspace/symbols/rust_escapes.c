#include "symbols/rust_escapes.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

#define MAX_DIGITS 6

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
	return *point < ' ' ? 0 : digits + 3;
}

void rust_finish_unescaping(char *name)
{
	char *out = strchr(name, '$');
	if (!out)
		return;

	for (const char *in = out; *in;) {
		uint32_t point;
		size_t length = *in == '$' ? read_escape(in, &point) : 0;
		/* An escape is never shorter than its character. */
		size_t written = length ? text_encode(point, out) : 0;

		if (written) {
			out += written;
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
