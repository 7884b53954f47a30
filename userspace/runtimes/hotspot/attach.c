/* Makes a JVM's layout from its tables. Which fields it has tells the releases apart. */
#include <sys/param.h>

#include "base/scope.h"
#include "runtimes/hotspot/hotspot.h"
#include "runtimes/hotspot/tables.h"

enum {
	MOST_CODELETS = 1024,
	MOST_SEGMENT_SHIFT = 16,
	MOST_FIELD_NAMES = 4,
};

#define METHOD_ENTRY "method entry point"

struct wanted_field {
	size_t place; /* In struct hotspot_layout. */
	/* What releases call it. The first that exists counts. */
	const char *names[MOST_FIELD_NAMES];
	bool is_optional;
};

#define NEEDED(member, ...)                                                                \
	{                                                                                  \
		.place = offsetof(struct hotspot_layout, member), .names = { __VA_ARGS__ } \
	}
#define OPTIONAL(member, ...)                                                               \
	{                                                                                   \
		.place = offsetof(struct hotspot_layout, member), .names = { __VA_ARGS__ }, \
		.is_optional = true                                                         \
	}

static const struct wanted_field wanted_fields[] = {
	NEEDED(blob.is_used, "HeapBlock::Header::_used"),
	NEEDED(blob.name, "CodeBlob::_name"),
	NEEDED(blob.size, "CodeBlob::_size"),
	NEEDED(blob.header_size, "CodeBlob::_header_size"),
	NEEDED(blob.code, "CodeBlob::_code_begin", "CodeBlob::_code_offset"),
	NEEDED(blob.frame_complete, "CodeBlob::_frame_complete_offset"),
	NEEDED(blob.frame_words, "CodeBlob::_frame_size"),
	NEEDED(blob.compile_id, "nmethod::_compile_id"),
	NEEDED(blob.method, "nmethod::_method", "CompiledMethod::_method"),
	NEEDED(blob.entry_bci, "nmethod::_entry_bci"),
	NEEDED(blob.verified_entry, "nmethod::_verified_entry_point",
	       "nmethod::_verified_entry_offset"),
	NEEDED(blob.osr_entry, "nmethod::_osr_entry_point"),
	NEEDED(blob.deopt_handler, "nmethod::_deoptimize_offset",
	       "CompiledMethod::_deopt_handler_begin", "nmethod::_deopt_handler_offset",
	       "nmethod::_deopt_handler_entry_offset"),
	OPTIONAL(blob.method_handle_deopt_handler, "nmethod::_deoptimize_mh_offset",
		 "CompiledMethod::_deopt_mh_handler_begin", "nmethod::_deopt_mh_handler_offset"),
	NEEDED(blob.original_pc, "nmethod::_orig_pc_offset"),
	NEEDED(blob.pc_descs, "nmethod::_scopes_pcs_offset"),
	NEEDED(blob.pc_descs_end, "nmethod::_dependencies_offset", "nmethod::_scopes_data_offset"),
	NEEDED(blob.scopes, "nmethod::_scopes_data_offset", "CompiledMethod::_scopes_data_begin"),
	NEEDED(blob.metadata, "nmethod::_metadata_offset", "CodeBlob::_mutable_data"),
	NEEDED(blob.data, "CodeBlob::_data_offset"),
	OPTIONAL(blob.immutable_data, "nmethod::_immutable_data"),
	OPTIONAL(blob.relocation_size, "CodeBlob::_relocation_size"),
	NEEDED(method.const_method, "Method::_constMethod"),
	NEEDED(method.pool, "ConstMethod::_constants"),
	NEEDED(method.flags, "ConstMethod::_flags", "ConstMethod::_flags._flags"),
	NEEDED(method.code_size, "ConstMethod::_code_size"),
	NEEDED(method.name_index, "ConstMethod::_name_index"),
	NEEDED(method.signature_index, "ConstMethod::_signature_index"),
	NEEDED(method.pool_class, "ConstantPool::_pool_holder"),
	OPTIONAL(method.pool_source_index, "ConstantPool::_source_file_name_index"),
	NEEDED(method.class_name, "Klass::_name"),
	OPTIONAL(method.class_source_index, "InstanceKlass::_source_file_name_index"),
	NEEDED(method.symbol_length, "Symbol::_length"),
	NEEDED(method.symbol_hash, "Symbol::_identity_hash", "Symbol::_hash_and_refcount"),
	NEEDED(pc_desc_offset, "PcDesc::_pc_offset"),
	NEEDED(pc_desc_scope, "PcDesc::_scope_decode_offset"),
};

static bool names_field(struct cursor strings, const struct wanted_field *wanted)
{
	for (size_t i = 0; i < MOST_FIELD_NAMES && wanted->names[i]; i++) {
		const char *name = strrchr(wanted->names[i], ':') + 1;

		if (memmem(strings.at, strings.left, name, strlen(name) + 1))
			return true;
	}
	return false;
}

bool hotspot_names_all_fields(struct cursor strings)
{
	for (size_t i = 0; i < COUNT_OF(wanted_fields); i++) {
		if (!wanted_fields[i].is_optional && !names_field(strings, &wanted_fields[i]))
			return false;
	}
	return true;
}

static bool find_field(const struct hotspot_tables *tables, const struct wanted_field *wanted,
		       struct hotspot_field *out)
{
	const struct hotspot_entry *entry = NULL;

	for (size_t i = 0; !entry && i < MOST_FIELD_NAMES && wanted->names[i]; i++)
		entry = hotspot_tables_find(tables, wanted->names[i]);
	if (!entry)
		return wanted->is_optional;

	uint64_t size = hotspot_tables_field_size(tables, entry);

	*out = (struct hotspot_field){
		.offset = entry->value,
		.size = size,
		.origin = size == sizeof(uint64_t) ? HOTSPOT_FROM_ZERO : HOTSPOT_FROM_BLOB,
	};
	return size && size <= sizeof(uint64_t) && entry->value <= INT16_MAX &&
	       entry->value % size == 0;
}

/* The steps copy a blob with the header of its block, in one read. */
static bool count_from_block(struct hotspot_layout *layout)
{
	struct hotspot_field fields[sizeof(layout->blob) / sizeof(struct hotspot_field)];

	memcpy(fields, &layout->blob, sizeof(fields));
	for (size_t i = 0; i < COUNT_OF(fields); i++) {
		fields[i].offset += layout->block_bytes;
		layout->header_bytes =
			MAX(layout->header_bytes, (uint32_t)fields[i].offset + fields[i].size);
	}
	memcpy(&layout->blob, fields, sizeof(fields));
	layout->blob.is_used.offset -= layout->block_bytes;
	return layout->block_bytes % sizeof(uint64_t) == 0 &&
	       layout->header_bytes <= HOTSPOT_HEADER_WORDS * sizeof(uint64_t);
}

static uint64_t read_static(const struct hotspot_tables *tables, const char *name)
{
	return target_u64(tables->target, hotspot_tables_value(tables, name));
}

static uint64_t read_member(const struct hotspot_tables *tables, uint64_t owner, const char *name)
{
	return target_u64(tables->target, owner + hotspot_tables_value(tables, name));
}

static uint32_t read_int_member(const struct hotspot_tables *tables, uint64_t owner,
				const char *name)
{
	return target_u32(tables->target, owner + hotspot_tables_value(tables, name));
}

static bool find_fields(const struct hotspot_tables *tables, struct hotspot_layout *layout)
{
	for (const struct wanted_field *wanted = wanted_fields;
	     wanted < wanted_fields + COUNT_OF(wanted_fields); wanted++) {
		if (!find_field(tables, wanted, (void *)((char *)layout + wanted->place)))
			return false;
	}
	if (layout->blob.verified_entry.origin != HOTSPOT_FROM_ZERO)
		layout->blob.verified_entry.origin = HOTSPOT_FROM_CODE;
	/* The hash is the upper half of a word that it shares with a count of references. */
	if (hotspot_tables_find(tables, "Symbol::_hash_and_refcount"))
		layout->method.symbol_hash.offset += sizeof(uint16_t);
	layout->method.symbol_hash.size = sizeof(uint16_t);
	layout->symbol_bytes = hotspot_tables_value(tables, "Symbol::_body");
	layout->block_bytes = hotspot_tables_value(tables, "HeapBlock");
	layout->nmethod_bytes = hotspot_tables_value(tables, "nmethod");
	layout->const_method_bytes = hotspot_tables_value(tables, "ConstMethod");
	layout->pool_bytes = hotspot_tables_value(tables, "ConstantPool");
	layout->pc_desc_bytes = hotspot_tables_value(tables, "PcDesc");
	layout->continuation_entry_bytes = hotspot_tables_value(tables, "ContinuationEntry");
	layout->has_line_table =
		hotspot_tables_value(tables, "ConstMethod::_has_linenumber_table")
			?: hotspot_tables_value(tables,
						"ConstMethodFlags::_misc_has_linenumber_table");
	return layout->symbol_bytes && layout->block_bytes && layout->nmethod_bytes &&
	       layout->const_method_bytes && layout->pool_bytes && layout->pc_desc_bytes &&
	       count_from_block(layout);
}

static bool read_heap(const struct hotspot_tables *tables, uint64_t heap, struct hotspot_heap *out)
{
	uint64_t memory = heap + hotspot_tables_value(tables, "CodeHeap::_memory");
	uint64_t map = heap + hotspot_tables_value(tables, "CodeHeap::_segmap");
	uint64_t start = read_member(tables, memory, "VirtualSpace::_low_boundary");
	uint64_t size = read_member(tables, memory, "VirtualSpace::_high_boundary") - start;

	*out = (struct hotspot_heap){
		.start = start,
		.size = size,
		.segment_map = read_member(tables, map, "VirtualSpace::_low_boundary"),
		.segment_shift = read_int_member(tables, heap, "CodeHeap::_log2_segment_size"),
	};
	return size - 1 <= INT32_MAX && out->segment_shift - 1 < MOST_SEGMENT_SHIFT;
}

static bool read_heaps(const struct hotspot_tables *tables, struct hotspot_layout *layout)
{
	if (hotspot_tables_find(tables, "CodeCache::_heap"))
		return read_heap(tables, read_static(tables, "CodeCache::_heap"), layout->heaps);

	const char *length = hotspot_tables_find(tables, "GrowableArrayBase::_len")
				     ? "GrowableArrayBase::_len"
				     : "GenericGrowableArray::_len";
	uint64_t array = read_static(tables, "CodeCache::_heaps");
	uint64_t items = read_member(tables, array, "GrowableArray<int>::_data");
	uint32_t count = read_int_member(tables, array, length);

	if (count > HOTSPOT_HEAPS)
		return false;
	for (size_t i = 0; i < count; i++) {
		if (!read_heap(tables, target_u64(tables->target, items + i * sizeof(uint64_t)),
			       &layout->heaps[i]))
			return false;
	}
	return count;
}

static bool span_heaps(struct hotspot_layout *layout)
{
	uint64_t start = UINT64_MAX, end = 0;

	for (size_t i = 0; i < HOTSPOT_HEAPS && layout->heaps[i].size; i++) {
		start = MIN(start, layout->heaps[i].start);
		end = MAX(end, layout->heaps[i].start + layout->heaps[i].size);
	}
	layout->code_cache = (struct hotspot_range){ .start = start, .size = end - start };
	return layout->code_cache.size - 1 <= INT32_MAX;
}

/* The interpreter is a row of codelets, in which those that enter methods come together. */
static bool read_interpreter(const struct hotspot_tables *tables, struct hotspot_layout *layout)
{
	uint64_t queue = read_static(tables, "AbstractInterpreter::_code");
	uint64_t codelet = read_member(tables, queue, "StubQueue::_stub_buffer");
	struct hotspot_range *entries = &layout->method_entries;

	layout->interpreter = (struct hotspot_range){
		.start = codelet,
		.size = read_int_member(tables, queue, "StubQueue::_queue_end"),
	};
	for (int i = 0; i < MOST_CODELETS && hotspot_range_holds(layout->interpreter, codelet);
	     i++) {
		uint32_t size = read_int_member(tables, codelet, "InterpreterCodelet::_size");
		char text[sizeof(METHOD_ENTRY) - 1];

		target_read(tables->target,
			    read_member(tables, codelet, "InterpreterCodelet::_description"), text,
			    sizeof(text));
		if (memcmp(text, METHOD_ENTRY, sizeof(text)) == 0) {
			entries->start = entries->start ?: codelet;
			entries->size = codelet + size - entries->start;
		}
		codelet += size;
	}
	return entries->size;
}

/* JDK 8 numbers its JVM apart from itself, and is the last to lack a security version. */
static uint32_t read_release(const struct hotspot_tables *tables)
{
	if (!hotspot_tables_find(tables, "Abstract_VM_Version::_vm_security_version"))
		return 8;
	return read_static(tables, "Abstract_VM_Version::_vm_major_version");
}

enum attach_result hotspot_attach(struct target *target, void *words)
{
	AUTO(hotspot_tables_release) struct hotspot_tables tables = { .target = target };
	struct hotspot_layout layout = { 0 };

	/* The library's constructors fill in the tables. */
	if (!hotspot_tables_read(&tables, words))
		return ATTACH_LATER;

	uint64_t threads = hotspot_tables_value(&tables, "Threads::_number_of_threads");
	uint64_t collections = hotspot_tables_value(&tables, "CollectedHeap::_total_collections");

	if (!threads || !collections || !find_fields(&tables, &layout))
		return ATTACH_NEVER;
	/* The second Java thread starts only once the interpreter is complete. */
	if (target_u32(target, threads) < 2)
		return ATTACH_LATER;
	layout.release = read_release(&tables);
	layout.collections = read_static(&tables, "Universe::_collectedHeap") + collections;
	layout.call_stub_return = read_static(&tables, "StubRoutines::_call_stub_return_address");
	if (!layout.call_stub_return || !read_heaps(&tables, &layout) || !span_heaps(&layout) ||
	    !read_interpreter(&tables, &layout))
		return ATTACH_NEVER;
	*RUNTIME_LAYOUT(words, struct hotspot_layout) = layout;
	return ATTACH_DONE;
}
