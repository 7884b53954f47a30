/*
 * An address with no PcDesc takes the first that the code would come to. The next by address will
 * not do: after a loop's last instruction or a return lies code that has nothing to do with them.
 * A check that can deoptimise counts too, since the call that it branches to has the check's scope.
 */
#include "runtimes/hotspot/pc_descs.h"

#include "arch/hooks.h"

enum {
	MOST_INSTRUCTIONS = 400,
	MOST_TRAP_INSTRUCTIONS = 32,
	INSTRUCTION_BYTES = 16,
};

#define UNCOMMON_TRAP "UncommonTrapBlob"

struct compiled_method {
	struct target *target;
	const struct hotspot_layout *layout;
	struct hotspot_range blob;
	uint64_t code;
	uint64_t pc_descs, pc_desc_count;
};

struct pc_desc {
	uint64_t pc;
	uint32_t scope;
};

uint64_t hotspot_find_debug_data(const struct hotspot_layout *layout,
				 const struct hotspot_blob *blob, struct hotspot_field field)
{
	if (!layout->blob.immutable_data.size)
		return hotspot_blob_place(blob, field);
	return hotspot_blob_field(blob, layout->blob.immutable_data) +
	       hotspot_blob_field(blob, field);
}

static struct pc_desc read_pc_desc(const struct compiled_method *method, uint64_t index)
{
	const struct hotspot_layout *layout = method->layout;
	uint64_t address = method->pc_descs + index * layout->pc_desc_bytes;

	return (struct pc_desc){
		.pc = method->code +
		      (int32_t)hotspot_read_field(method->target, address, layout->pc_desc_offset),
		.scope = hotspot_read_field(method->target, address, layout->pc_desc_scope),
	};
}

/* The first at or after @pc. They are in order. */
static struct pc_desc next_pc_desc(const struct compiled_method *method, uint64_t pc)
{
	uint64_t low = 0;

	for (uint64_t high = method->pc_desc_count; low < high;) {
		uint64_t middle = low + (high - low) / 2;

		if (read_pc_desc(method, middle).pc < pc)
			low = middle + 1;
		else
			high = middle;
	}
	return low < method->pc_desc_count
		       ? read_pc_desc(method, low)
		       : (struct pc_desc){ .pc = UINT64_MAX, .scope = HOTSPOT_NO_SCOPE };
}

static struct traced_instruction read_instruction(const struct compiled_method *method, uint64_t pc)
{
	/* Only the flow of control matters here, so the frame is one that nothing upsets. */
	struct traced_frame frame = { .mode = MODE_OUTERMOST };
	struct traced_instruction instruction;
	uint8_t bytes[INSTRUCTION_BYTES];

	if (hotspot_range_holds(method->blob, pc) &&
	    target_read(method->target, pc, bytes, sizeof(bytes)) &&
	    arch_trace(cursor_over(bytes, sizeof(bytes)), pc, &frame, &instruction))
		return instruction;
	return (struct traced_instruction){ .flow = FLOW_END };
}

/* @code is where a stub begins, so its blob is small and one hop away in the segment map. */
static bool is_uncommon_trap(const struct compiled_method *method, uint64_t code)
{
	const struct hotspot_layout *layout = method->layout;
	const struct hotspot_heap *heap = hotspot_find_heap(layout, code);
	char name[sizeof(UNCOMMON_TRAP)];

	if (!heap)
		return false;

	uint32_t shift = heap->segment_shift % 32;
	uint64_t segment = (code - heap->start) >> shift;

	segment -= target_u8(method->target, heap->segment_map + segment);
	target_read(method->target,
		    hotspot_read_field(method->target, heap->start + (segment << shift),
				       layout->blob.name),
		    name, sizeof(name));
	return memcmp(name, UNCOMMON_TRAP, sizeof(name)) == 0;
}

/* The scope of the code at @pc, if all that it does is to deoptimise. */
static uint32_t find_trap_scope(const struct compiled_method *method, uint64_t pc)
{
	for (int i = 0; i < MOST_TRAP_INSTRUCTIONS; i++) {
		struct traced_instruction instruction = read_instruction(method, pc);

		pc += instruction.size;
		if (instruction.flow == FLOW_CALL && is_uncommon_trap(method, instruction.target))
			return next_pc_desc(method, pc).scope;
		if (instruction.flow != FLOW_ONWARD && instruction.flow != FLOW_TAKE_ADDRESS)
			break;
	}
	return HOTSPOT_NO_SCOPE;
}

/* It goes once round each loop, and takes no other branch. */
static uint32_t follow_code(const struct compiled_method *method, uint64_t pc)
{
	struct pc_desc next = next_pc_desc(method, pc);
	uint64_t last_loop_end = 0;

	for (int i = 0; i < MOST_INSTRUCTIONS; i++) {
		if (next.pc <= pc)
			return next.scope;

		struct traced_instruction instruction = read_instruction(method, pc);
		bool is_branch = instruction.flow == FLOW_BRANCH;
		bool ends_loop = is_branch && instruction.target <= pc && pc > last_loop_end;
		uint32_t scope =
			is_branch ? find_trap_scope(method, instruction.target) : HOTSPOT_NO_SCOPE;

		if (scope != HOTSPOT_NO_SCOPE || instruction.flow == FLOW_RETURN ||
		    instruction.flow == FLOW_END)
			return scope;
		if (ends_loop)
			last_loop_end = pc;
		if (ends_loop || instruction.flow == FLOW_JUMP) {
			pc = instruction.target;
			if (!hotspot_range_holds(method->blob, pc))
				break;
			next = next_pc_desc(method, pc);
		} else {
			pc += instruction.size;
		}
	}
	return HOTSPOT_NO_SCOPE;
}

uint32_t hotspot_find_scope(struct target *target, const struct hotspot_blob *blob, uint64_t pc)
{
	const struct hotspot_layout *layout = target->layout;
	uint64_t first = hotspot_find_debug_data(layout, blob, layout->blob.pc_descs);
	uint64_t end = hotspot_find_debug_data(layout, blob, layout->blob.pc_descs_end);
	const struct compiled_method method = {
		.target = target,
		.layout = layout,
		.blob = { .start = blob->address,
			  .size = hotspot_blob_field(blob, layout->blob.size) },
		.code = hotspot_blob_place(blob, layout->blob.code),
		.pc_descs = first,
		.pc_desc_count = (end - first) / (layout->pc_desc_bytes ?: 1),
	};

	return follow_code(&method, pc);
}
