#include "base/buffer.h"

#include <string.h>

#include "base/array.h"

void *buffer_extend(struct buffer *buffer, size_t size)
{
	buffer->bytes = array_grow(buffer->bytes, &buffer->capacity, buffer->size + size, 1);
	buffer->size += size;
	return buffer->bytes + buffer->size - size;
}

void buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
	if (size)
		memcpy(buffer_extend(buffer, size), bytes, size);
}

void buffer_string(struct buffer *buffer, const char *string)
{
	buffer_append(buffer, string, strlen(string) + 1);
}

void buffer_u8(struct buffer *buffer, uint8_t value)
{
	buffer_append(buffer, &value, sizeof(value));
}

void buffer_u32(struct buffer *buffer, uint32_t value)
{
	buffer_append(buffer, &value, sizeof(value));
}

void buffer_u64(struct buffer *buffer, uint64_t value)
{
	buffer_append(buffer, &value, sizeof(value));
}

void buffer_uleb(struct buffer *buffer, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		buffer_u8(buffer, value | 0x80);
	buffer_u8(buffer, value);
}

void buffer_sleb(struct buffer *buffer, int64_t value)
{
	for (; value < -0x40 || value >= 0x40; value >>= 7)
		buffer_u8(buffer, value | 0x80);
	buffer_u8(buffer, value & 0x7f);
}

void buffer_release(struct buffer *buffer)
{
	free(buffer->bytes);
	*buffer = (struct buffer){ 0 };
}
