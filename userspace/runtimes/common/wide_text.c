/* iconv() would load its converters from files, which a confined helper cannot open. */
#include "runtimes/common/wide_text.h"

#include "base/text.h"

enum {
	FIRST_HIGH_SURROGATE = 0xd800,
	FIRST_LOW_SURROGATE = 0xdc00,
	SURROGATE_BITS = 10,
	FIRST_PAIRED_POINT = 0x10000,
	REPLACEMENT = 0xfffd,
};

static bool is_surrogate(uint32_t unit, uint32_t first)
{
	return unit >> SURROGATE_BITS == first >> SURROGATE_BITS;
}

static uint32_t join_pair(uint32_t high, struct cursor *rest)
{
	struct cursor after = *rest;
	uint16_t low;

	if (!cursor_u16(&after, &low) || !is_surrogate(low, FIRST_LOW_SURROGATE))
		return high;
	*rest = after;
	return FIRST_PAIRED_POINT + ((high - FIRST_HIGH_SURROGATE) << SURROGATE_BITS) +
	       (low - FIRST_LOW_SURROGATE);
}

static void append_point(struct buffer *out, uint32_t point)
{
	char bytes[TEXT_MAX_CHARACTER_BYTES];
	size_t length = text_encode(point, bytes) ?: text_encode(REPLACEMENT, bytes);

	buffer_append(out, bytes, length);
}

void wide_text_append(struct buffer *out, struct cursor text, enum text_encoding encoding)
{
	size_t width = encoding == TEXT_UTF_16 ? sizeof(uint16_t) : encoding;

	for (uint32_t point = 0; cursor_read(&text, &point, width); point = 0) {
		if (encoding == TEXT_UTF_16 && is_surrogate(point, FIRST_HIGH_SURROGATE))
			point = join_pair(point, &text);
		append_point(out, point);
	}
}
