#include "runtimes/hotspot/names.h"

#include <ctype.h>
#include <limits.h>

#include "base/scope.h"
#include "runtimes/common/wide_text.h"

#define LAMBDA "$$Lambda"
#define HIDDEN_SUFFIX "+0x"

static const char *const primitives[UCHAR_MAX + 1] = {
	['B'] = "byte", ['C'] = "char",  ['D'] = "double", ['F'] = "float",   ['I'] = "int",
	['J'] = "long", ['S'] = "short", ['V'] = "void",   ['Z'] = "boolean",
};

static void append_ascii(struct buffer *out, const char *text)
{
	buffer_append(out, text, strlen(text));
}

/* Modified UTF-8 codes each unit of UTF-16 by itself, in up to three bytes. */
static void append_text(struct buffer *out, struct cursor text, char slash)
{
	AUTO(buffer_release) struct buffer units = { 0 };

	for (uint8_t byte; cursor_u8(&text, &byte);) {
		int trailing = (byte >= 0xc0) + (byte >= 0xe0);
		uint16_t unit = byte == '/' ? slash : byte & (trailing ? 0x3f >> trailing : 0x7f);

		while (trailing-- && cursor_u8(&text, &byte))
			unit = unit << 6 | (byte & 0x3f);
		buffer_append(&units, &unit, sizeof(unit));
	}
	wide_text_append(out, cursor_over(units.bytes, units.size), TEXT_UTF_16);
}

/* If @text is a stem, @mark, and then characters that pass @test, returns the stem. */
static struct cursor without_suffix(struct cursor text, const char *mark, int (*test)(int))
{
	size_t size = text.left, length = strlen(mark);

	while (size && test(text.at[size - 1]))
		size--;
	if (size < text.left && size >= length &&
	    memcmp(text.at + size - length, mark, length) == 0)
		text.left = size - length;
	return text;
}

/* A hidden class's name ends with its address, and before JDK 21 a lambda's has a serial number. */
static void append_class(struct buffer *out, struct cursor name)
{
	struct cursor visible = without_suffix(name, HIDDEN_SUFFIX, isxdigit);
	struct cursor host = without_suffix(visible, LAMBDA "$", isdigit);

	append_text(out, host, '.');
	if (host.left < visible.left)
		append_ascii(out, LAMBDA);
}

/* Takes what comes before the first @end out of @in, and skips that. */
static bool take_until(struct cursor *in, char end, struct cursor *out)
{
	const uint8_t *found = in->left ? memchr(in->at, end, in->left) : NULL;

	return found && cursor_slice(in, found - in->at, out) && cursor_skip(in, 1);
}

static bool append_type(struct buffer *out, struct cursor *descriptor)
{
	size_t dimensions = 0;
	struct cursor class;
	uint8_t letter = 0;

	while (cursor_u8(descriptor, &letter) && letter == '[')
		dimensions++;
	if (primitives[letter])
		append_ascii(out, primitives[letter]);
	else if (letter == 'L' && take_until(descriptor, ';', &class))
		append_class(out, class);
	else
		return false;
	while (dimensions--)
		append_ascii(out, "[]");
	return true;
}

bool java_method_name(const struct java_method *method, struct buffer *out)
{
	AUTO(buffer_release) struct buffer parameters = { 0 };
	struct cursor rest = method->descriptor;
	uint8_t first;

	if (!cursor_u8(&rest, &first) || first != '(')
		return false;
	while (rest.left && *rest.at != ')') {
		if (parameters.size)
			append_ascii(&parameters, ", ");
		if (!append_type(&parameters, &rest))
			return false;
	}
	if (!cursor_skip(&rest, 1) || !append_type(out, &rest) || rest.left)
		return false;
	buffer_u8(out, ' ');
	append_class(out, method->class);
	buffer_u8(out, '.');
	append_text(out, method->name, '/');
	buffer_u8(out, '(');
	buffer_append(out, parameters.bytes, parameters.size);
	buffer_string(out, ")");
	return true;
}

void java_method_path(const struct java_method *method, struct buffer *out)
{
	const uint8_t *slash = method->source.left && method->class.left
				       ? memrchr(method->class.at, '/', method->class.left)
				       : NULL;

	if (slash)
		append_text(out, cursor_over(method->class.at, slash + 1 - method->class.at), '/');
	append_text(out, method->source, '/');
	buffer_u8(out, 0);
}
