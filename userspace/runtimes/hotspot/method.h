/* Reads a Method of a live JVM: its name, its source file and its lines. */
#pragma once

#include "runtimes/hotspot/hotspot.h"

/* Stands for the index of a bytecode, where none is known. */
#define HOTSPOT_NO_BYTECODE UINT32_MAX

struct hotspot_method {
	uint64_t const_method, pool, class;
	uint64_t bytecodes; /* The address of the first. */
	struct hotspot_method_identity identity;
};

struct hotspot_method hotspot_method_read(struct target *target, uint64_t address);
/* Adds a frame of @method at the index @bytecode. Returns false if it has no sound name. */
bool hotspot_method_describe(struct target *target, const struct hotspot_method *method,
			     uint32_t bytecode, struct description *out);
