#include "runtimes/hotspot/tables.h"

#include <string.h>

#include "runtimes/common/variables.h"

enum {
	MOST_ROWS = 4096,
	MOST_NAME_BYTES = 256,
};

static const char *const export_names[HOTSPOT_EXPORTS] = {
	[EXPORT_FIELDS] = "gHotSpotVMStructs",
	[EXPORT_FIELD_STRIDE] = "gHotSpotVMStructEntryArrayStride",
	[EXPORT_FIELD_OWNER] = "gHotSpotVMStructEntryTypeNameOffset",
	[EXPORT_FIELD_NAME] = "gHotSpotVMStructEntryFieldNameOffset",
	[EXPORT_FIELD_TYPE] = "gHotSpotVMStructEntryTypeStringOffset",
	[EXPORT_FIELD_IS_STATIC] = "gHotSpotVMStructEntryIsStaticOffset",
	[EXPORT_FIELD_OFFSET] = "gHotSpotVMStructEntryOffsetOffset",
	[EXPORT_FIELD_ADDRESS] = "gHotSpotVMStructEntryAddressOffset",
	[EXPORT_TYPES] = "gHotSpotVMTypes",
	[EXPORT_TYPE_STRIDE] = "gHotSpotVMTypeEntryArrayStride",
	[EXPORT_TYPE_NAME] = "gHotSpotVMTypeEntryTypeNameOffset",
	[EXPORT_TYPE_SIZE] = "gHotSpotVMTypeEntrySizeOffset",
	[EXPORT_CONSTANTS] = "gHotSpotVMIntConstants",
	[EXPORT_CONSTANT_STRIDE] = "gHotSpotVMIntConstantEntryArrayStride",
	[EXPORT_CONSTANT_NAME] = "gHotSpotVMIntConstantEntryNameOffset",
	[EXPORT_CONSTANT_VALUE] = "gHotSpotVMIntConstantEntryValueOffset",
};

bool hotspot_exports_find(struct elf_file *elf, struct hotspot_exports *out)
{
	for (size_t i = 0; i < HOTSPOT_EXPORTS; i++) {
		uint64_t address;

		/* No program refers to these, so none has a copy. */
		if (!elf_file_find_symbol(elf, export_names[i], &address) ||
		    __builtin_add_overflow(address, 0, &out->symbols[i].address))
			return false;
	}
	return true;
}

/* Reads the string that the word at @address points to. */
static bool read_name(struct target *target, uint64_t address, char out[MOST_NAME_BYTES])
{
	return target_string(target, target_u64(target, address), out, MOST_NAME_BYTES);
}

/* These three take the values of the exports, and return an entry with no name for a bad row. */
static struct hotspot_entry read_field(struct target *target, const uint64_t *shape, uint64_t row)
{
	char owner[MOST_NAME_BYTES], name[MOST_NAME_BYTES];
	bool is_static = target_u32(target, row + shape[EXPORT_FIELD_IS_STATIC]);

	if (!read_name(target, row + shape[EXPORT_FIELD_OWNER], owner) ||
	    !read_name(target, row + shape[EXPORT_FIELD_NAME], name))
		return (struct hotspot_entry){ 0 };
	return (struct hotspot_entry){
		.name = string_format("%s::%s", owner, name),
		.value = target_u64(
			target,
			row + shape[is_static ? EXPORT_FIELD_ADDRESS : EXPORT_FIELD_OFFSET]),
		.type = target_u64(target, row + shape[EXPORT_FIELD_TYPE]),
	};
}

static struct hotspot_entry read_type(struct target *target, const uint64_t *shape, uint64_t row)
{
	char name[MOST_NAME_BYTES];

	return (struct hotspot_entry){
		.name = read_name(target, row + shape[EXPORT_TYPE_NAME], name) ? string_copy(name)
									       : NULL,
		.value = target_u64(target, row + shape[EXPORT_TYPE_SIZE]),
	};
}

static struct hotspot_entry read_constant(struct target *target, const uint64_t *shape,
					  uint64_t row)
{
	char name[MOST_NAME_BYTES];

	return (struct hotspot_entry){
		.name = read_name(target, row + shape[EXPORT_CONSTANT_NAME], name)
				? string_copy(name)
				: NULL,
		.value = target_u32(target, row + shape[EXPORT_CONSTANT_VALUE]),
	};
}

static const struct table {
	enum hotspot_export first, stride;
	enum hotspot_export name; /* It is null in the row that ends the table. */
	struct hotspot_entry (*read)(struct target *target, const uint64_t *shape, uint64_t row);
} all_tables[] = {
	{ .first = EXPORT_FIELDS,
	  .stride = EXPORT_FIELD_STRIDE,
	  .name = EXPORT_FIELD_NAME,
	  .read = read_field },
	{ .first = EXPORT_TYPES,
	  .stride = EXPORT_TYPE_STRIDE,
	  .name = EXPORT_TYPE_NAME,
	  .read = read_type },
	{ .first = EXPORT_CONSTANTS,
	  .stride = EXPORT_CONSTANT_STRIDE,
	  .name = EXPORT_CONSTANT_NAME,
	  .read = read_constant },
};

static bool read_table(struct hotspot_tables *tables, const struct table *table,
		       const uint64_t *shape)
{
	for (size_t i = 0; i < MOST_ROWS; i++) {
		uint64_t row = shape[table->first] + i * shape[table->stride];

		if (!target_u64(tables->target, row + shape[table->name]))
			return i;

		struct hotspot_entry entry = table->read(tables->target, shape, row);

		if (entry.name)
			array_push(&tables->entries, entry);
	}
	return false;
}

bool hotspot_tables_read(struct hotspot_tables *tables, const struct hotspot_exports *exports)
{
	uint64_t shape[HOTSPOT_EXPORTS];

	for (size_t i = 0; i < HOTSPOT_EXPORTS; i++)
		shape[i] = target_u64(tables->target,
				      variable_address(tables->target, exports->symbols[i]));
	for (size_t i = 0; i < COUNT_OF(all_tables); i++) {
		if (!read_table(tables, &all_tables[i], shape))
			return false;
	}
	return true;
}

void hotspot_tables_release(struct hotspot_tables *tables)
{
	array_for_each(entry, &tables->entries)
		free(entry->name);
	array_release(&tables->entries);
}

const struct hotspot_entry *hotspot_tables_find(const struct hotspot_tables *tables,
						const char *name)
{
	array_for_each(entry, &tables->entries) {
		if (strcmp(entry->name, name) == 0)
			return entry;
	}
	return NULL;
}

uint64_t hotspot_tables_value(const struct hotspot_tables *tables, const char *name)
{
	const struct hotspot_entry *entry = hotspot_tables_find(tables, name);

	return entry ? entry->value : 0;
}

uint64_t hotspot_tables_field_size(const struct hotspot_tables *tables,
				   const struct hotspot_entry *field)
{
	static const char qualifier[] = "volatile ";
	char type[MOST_NAME_BYTES];

	if (!target_string(tables->target, field->type, type, sizeof(type)))
		return 0;
	if (strchr(type, '*'))
		return sizeof(uint64_t);

	bool is_qualified = strncmp(type, qualifier, strlen(qualifier)) == 0;

	return hotspot_tables_value(tables, type + (is_qualified ? strlen(qualifier) : 0));
}
