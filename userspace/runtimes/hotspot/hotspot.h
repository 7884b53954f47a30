/* Recognises HotSpot, the JVM of OpenJDK, and names the frames of the code that it generates. */
#pragma once

#include "runtimes/common/runtime.h"
#include "runtimes/hotspot/frame.h"

/* On entry, @words hold a struct hotspot_exports. Once done, they hold a struct hotspot_layout. */
enum attach_result hotspot_attach(struct target *target, void *words);
/* Whether each field that hotspot_attach() needs is named among the @strings of a libjvm.so. */
bool hotspot_names_all_fields(struct cursor strings);

bool hotspot_describe(struct target *target, struct script_frame frame, struct cursor code,
		      struct description *out);

/* The value of @field in the structure at @address, or 0. */
static inline uint64_t hotspot_read_field(struct target *target, uint64_t address,
					  struct hotspot_field field)
{
	uint64_t value = 0;

	if (field.size && field.size <= sizeof(value))
		target_read(target, address + field.offset, &value, field.size);
	return value;
}
