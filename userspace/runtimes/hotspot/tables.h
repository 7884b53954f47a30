/*
 * HotSpot describes its own fields, types and constants in three tables, for debuggers. They are
 * filled in when the library is loaded, and exported variables give the shape of their rows.
 */
#pragma once

#include "base/array.h"
#include "elf/elf_file.h"
#include "runtimes/common/target.h"

enum hotspot_export {
	EXPORT_FIELDS,
	EXPORT_FIELD_STRIDE,
	EXPORT_FIELD_OWNER,
	EXPORT_FIELD_NAME,
	EXPORT_FIELD_TYPE,
	EXPORT_FIELD_IS_STATIC,
	EXPORT_FIELD_OFFSET,
	EXPORT_FIELD_ADDRESS,
	EXPORT_TYPES,
	EXPORT_TYPE_STRIDE,
	EXPORT_TYPE_NAME,
	EXPORT_TYPE_SIZE,
	EXPORT_CONSTANTS,
	EXPORT_CONSTANT_STRIDE,
	EXPORT_CONSTANT_NAME,
	EXPORT_CONSTANT_VALUE,
	HOTSPOT_EXPORTS,
};

struct hotspot_exports {
	struct data_symbol symbols[HOTSPOT_EXPORTS];
};

/* Returns whether @elf has them all. */
bool hotspot_exports_find(struct elf_file *elf, struct hotspot_exports *out);

struct hotspot_entry {
	char *name;     /* A field's is "Owner::_field". */
	uint64_t value; /* A field's offset or a static's address, a type's size, or a constant. */
	uint64_t type;  /* The address of the name of a field's type. */
};

struct hotspot_tables {
	struct target *target;
	ARRAY(struct hotspot_entry) entries; /* Of all three tables, whose names do not clash. */
};

/* Set tables->target and leave the rest zero. Returns false if a table is empty or has no end. */
bool hotspot_tables_read(struct hotspot_tables *tables, const struct hotspot_exports *exports);
void hotspot_tables_release(struct hotspot_tables *tables);

/* NULL if there is none. */
const struct hotspot_entry *hotspot_tables_find(const struct hotspot_tables *tables,
						const char *name);
/* 0 if there is none. */
uint64_t hotspot_tables_value(const struct hotspot_tables *tables, const char *name);
/* The size of @field's type, or 0 if it is not known. */
uint64_t hotspot_tables_field_size(const struct hotspot_tables *tables,
				   const struct hotspot_entry *field);
