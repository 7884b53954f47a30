/*
 * Finds the scope, which is the chain of inlined methods, that an address in compiled code belongs
 * to. By default the JVM keeps a PcDesc, which has the scope, only for calls and safepoints.
 */
#pragma once

#include "runtimes/hotspot/hotspot.h"

#define HOTSPOT_NO_SCOPE 0

/* The address of PcDescs or scopes, which JDK 23 moved out of the blob. */
uint64_t hotspot_find_debug_data(const struct hotspot_layout *layout,
				 const struct hotspot_blob *blob, struct hotspot_field field);
/* Returns an offset into the scopes of the compiled method @blob, or HOTSPOT_NO_SCOPE. */
uint32_t hotspot_find_scope(struct target *target, const struct hotspot_blob *blob, uint64_t pc);
