/* Bytes being written: the counterpart of struct cursor. Zeroed is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct buffer {
	uint8_t *bytes;
	size_t size;
	size_t capacity;
};

/* Adds @size bytes for the caller to fill, and returns the first. */
void *buffer_extend(struct buffer *buffer, size_t size);
void buffer_append(struct buffer *buffer, const void *bytes, size_t size);
/* With its NUL. */
void buffer_string(struct buffer *buffer, const char *string);
void buffer_u8(struct buffer *buffer, uint8_t value);
void buffer_u32(struct buffer *buffer, uint32_t value);
void buffer_u64(struct buffer *buffer, uint64_t value);
void buffer_uleb(struct buffer *buffer, uint64_t value);
void buffer_sleb(struct buffer *buffer, int64_t value);
/* Frees the bytes and leaves @buffer empty. */
void buffer_release(struct buffer *buffer);
