/* The objects of V8's heap, as the helper reads them. Any of them may have moved or be garbage. */
#pragma once

#include "base/buffer.h"
#include "runtimes/common/target.h"
#include "runtimes/v8/layout.h"
#include "runtimes/v8/records.h"

/* The characters of a string that lies in one piece. */
struct v8_flat_string {
	uint64_t characters;
	uint32_t length, width;
};

bool v8_object_is(struct target *target, uint64_t object, uint16_t type);
/* These two give 0 if they fail. */
uint64_t v8_object_field(struct target *target, uint64_t object, uint64_t offset);
int64_t v8_object_smi(struct target *target, uint64_t object, uint64_t offset);
/* The element of an array of pointers, or 0. A weak pointer comes back as a plain one. */
uint64_t v8_array_element(struct target *target, uint64_t array, uint64_t index);
/* Adds to @out the content of an array that has its bytes at @offset. */
bool v8_array_bytes(struct target *target, uint64_t array, uint64_t offset, struct buffer *out);
bool v8_flat_string_read(struct target *target, uint64_t string, struct v8_flat_string *out);
/* Makes of the SharedFunctionInfo @shared the copy that the sampler would. */
bool v8_function_read(struct target *target, uint64_t shared, struct v8_function *out);
