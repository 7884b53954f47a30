#include "runtimes/v8/deopt_points.h"

#include "arch/hooks.h"
#include "base/array.h"
#include "base/scope.h"
#include "v8_code.h"

enum {
	MOST_INSTRUCTIONS = 256,
	LONGEST_INSTRUCTION = 16,
	STREAM_RELOCATIONS = 16,

	/* A relocation's first byte has a tag, and with it a step of the address or a mode. */
	TAG_BITS = 2,
	TAG_MASK = 3,
	TAG_HAS_MODE = 3,
	SHORT_STEP_BITS = 6,
	/* Modes, counted from DEOPT_SCRIPT_OFFSET. */
	MODE_FIRST_WITH_DATA = -2,
	MODE_SCRIPT_OFFSET = 0,
	MODE_INLINING = 1,
	MODE_REASON = 2,
	MODE_LONG_STEP = 5,

	SAFEPOINT_HEADER_BYTES = 16,
	MOST_SAFEPOINTS = 1 << 16,
};

/* Code that leaves for the deoptimiser. */
struct deopt_exit {
	uint64_t offset;
	struct v8_position position;
};

/* A call's end, and the exit that it returns to if the code has been given up meanwhile. */
struct safepoint {
	uint64_t offset, exit;
};

struct deopt_points {
	ARRAY(struct deopt_exit) exits;
	ARRAY(struct safepoint) calls;
};

static void deopt_points_release(struct deopt_points *points)
{
	array_release(&points->exits);
	array_release(&points->calls);
}

static bool read_relocation(struct cursor *in, const struct v8_layout *layout,
			    struct deopt_exit *exit, struct deopt_points *points)
{
	uint8_t first, step;
	uint64_t steps;
	int32_t data;

	if (!cursor_u8(in, &first))
		return false;
	if ((first & TAG_MASK) != TAG_HAS_MODE) {
		exit->offset += first >> TAG_BITS;
		return true;
	}

	int mode = (first >> TAG_BITS) - layout->deopt_position_mode;

	if (mode >= MODE_LONG_STEP) {
		if (!cursor_uleb(in, &steps))
			return false;
		exit->offset += steps << SHORT_STEP_BITS;
		return true;
	}
	if (!cursor_u8(in, &step))
		return false;
	exit->offset += step;
	if (mode == MODE_REASON || mode < MODE_FIRST_WITH_DATA)
		return cursor_skip(in, mode == MODE_REASON);
	if (!cursor_read(in, &data, sizeof(data)))
		return false;
	if (mode == MODE_SCRIPT_OFFSET)
		exit->position.offset = data;
	if (mode == MODE_INLINING) {
		exit->position.inlining = data;
		array_push(&points->exits, *exit);
	}
	return true;
}

static void read_exits(struct target *target, const struct v8_compiled *compiled,
		       struct deopt_points *points)
{
	const struct v8_layout *layout = target->layout;
	AUTO(buffer_release) struct buffer bytes = { 0 };
	struct deopt_exit exit = { .offset = layout->deopt_position_follows ? -V8_DEOPT_EXIT_BYTES
									    : 0 };
	uint64_t relocations =
		layout->code_relocations
			? v8_object_field(target, compiled->code, layout->code_relocations)
			: v8_object_field(target, compiled->stream, STREAM_RELOCATIONS);

	if (!v8_array_bytes(target, relocations, V8_ARRAY_DATA, &bytes))
		return;
	/* Relocations are written backwards. */
	for (uint8_t *low = bytes.bytes, *high = low + bytes.size - 1; low < high; low++, high--) {
		uint8_t byte = *low;

		*low = *high;
		*high = byte;
	}

	struct cursor in = cursor_over(bytes.bytes, bytes.size);

	while (read_relocation(&in, layout, &exit, points))
		continue;
}

/* Maglev's table of safepoints follows the instructions. Its header says how wide each field is. */
static void read_calls(struct target *target, const struct v8_compiled *compiled,
		       struct deopt_points *points)
{
	const struct v8_layout *layout = target->layout;
	uint64_t table = compiled->start + compiled->size;
	uint32_t count = target_u32(target, table + layout->maglev_safepoint_count);
	uint32_t form = target_u32(target, table + layout->maglev_safepoint_count + sizeof(count));
	size_t registers = form >> 1 & 7, offset = form >> 4 & 7, index = form >> 7 & 7;
	size_t size = count * (2 * offset + index + 1 + registers);
	AUTO(buffer_release) struct buffer bytes = { 0 };
	bool has_exits = form & 1;

	if (!has_exits || !count || count > MOST_SAFEPOINTS ||
	    !target_read(target, table + SAFEPOINT_HEADER_BYTES, buffer_extend(&bytes, size), size))
		return;
	for (struct cursor in = cursor_over(bytes.bytes, size);;) {
		struct safepoint call = { 0 };

		if (!cursor_read(&in, &call.offset, offset) || !cursor_skip(&in, index) ||
		    !cursor_read(&in, &call.exit, offset) || !cursor_skip(&in, 1 + registers))
			return;
		if (call.exit--)
			array_push(&points->calls, call);
	}
}

/* Both arrays are in order, and their items start with the offset. */
static int compare_offsets(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

#define FIND(array, offset)                                                           \
	((array).count ? bsearch(&(uint64_t){ offset }, (array).items, (array).count, \
				 sizeof(*(array).items), compare_offsets)             \
		       : NULL)

static const struct deopt_exit *exit_of_call(const struct deopt_points *points, uint64_t end)
{
	const struct safepoint *call = FIND(points->calls, end);

	return call ? FIND(points->exits, call->exit) : NULL;
}

struct v8_position v8_deopt_position(struct target *target, const struct v8_compiled *compiled)
{
	const struct v8_layout *layout = target->layout;
	AUTO(deopt_points_release) struct deopt_points points = { 0 };
	uint64_t start = compiled->start, at = start + compiled->offset + compiled->is_call;

	read_exits(target, compiled, &points);
	if (compiled->is_maglev && layout->maglev_lacks_positions)
		read_calls(target, compiled, &points);

	const struct deopt_exit *exit = NULL;

	if (compiled->is_call)
		exit = exit_of_call(&points, at - start) ?: FIND(points.exits, at - start);
	if (exit)
		return exit->position;
	for (int count = 0; !exit && count < MOST_INSTRUCTIONS && at - start < compiled->size;
	     count++) {
		struct traced_frame frame = { .mode = MODE_FRAME_POINTER };
		struct traced_instruction next;
		uint8_t bytes[LONGEST_INSTRUCTION];

		if (!target_read(target, at, bytes, sizeof(bytes)) ||
		    !arch_trace(cursor_over(bytes, sizeof(bytes)), at, &frame, &next) ||
		    next.flow == FLOW_RETURN || next.flow == FLOW_END)
			break;
		at = next.flow == FLOW_JUMP ? next.target : at + next.size;
		exit = next.flow == FLOW_CALL ? exit_of_call(&points, at - start)
					      : FIND(points.exits, next.target - start);
	}
	/* A check's position is where the interpreter would resume, which can be lines earlier. */
	return (struct v8_position){ .offset = V8_NO_POSITION,
				     .inlining = exit ? exit->position.inlining : -1 };
}
