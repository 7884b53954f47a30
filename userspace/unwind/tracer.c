/*
 * A stretch is all that can be reached from a lead without passing a call. It is kept only if it
 * makes sense as a whole: every path gives an instruction the same depth, and returns from depth 0.
 *
 * What follows a call is a lead of its own, and a weak one, as the call may never return and the
 * next function may begin there. So surer leads go first, and a weak one that meets their code at
 * another depth is dropped.
 */
#include "unwind/tracer.h"

#include "elf/elf_reader.h"
#include "arch/x86_64/instruction.h"

#define MAX_STEPS 400000
#define MAX_DEPTH (1 << 24)
#define CALL_ALIGNMENT 16
#define CODE_STRIDE 4096

enum frame_mode {
	MODE_DROPPED,
	MODE_DEPTH,
	MODE_FRAME_POINTER,
	MODE_OUTERMOST,
};

/* The frame as it is before the instruction at an address. */
struct point {
	uint64_t address;
	int32_t depth; /* Bytes below the return address. Constant unless the mode is MODE_DEPTH. */
	uint8_t mode;
	uint8_t size;
	uint8_t fp_slot, bx_slot;
};

struct lead {
	struct point point;
	enum lead_kind kind;
};

struct tracer {
	struct rows *rows;
	struct elf_reader code;
	struct elf_range gap; /* Known to be uncovered. */
	struct intern points;
	ARRAY(struct point) leads[LEAD_KINDS];
	size_t steps;

	/* Of the stretch being followed. */
	struct lead origin;
	ARRAY(struct point) paths;
	ARRAY(uint32_t) visited;
	ARRAY(struct lead) found;
};

struct tracer *tracer_create(struct rows *rows)
{
	struct tracer tracer = { rows,
				 { rows->elf, { .size = rows->elf->size }, CODE_STRIDE },
				 .points = INTERN_MAP(struct point, depth) };

	return memory_copy(&tracer, sizeof(tracer));
}

void tracer_destroy(struct tracer *tracer)
{
	elf_reader_release(&tracer->code);
	intern_release(&tracer->points);
	for (size_t kind = 0; kind < LEAD_KINDS; kind++)
		array_release(&tracer->leads[kind]);
	array_release(&tracer->paths);
	array_release(&tracer->visited);
	array_release(&tracer->found);
	free(tracer);
}

static struct elf_range uncovered_at(struct tracer *tracer, uint64_t address)
{
	if (address - tracer->gap.address >= tracer->gap.size)
		tracer->gap = rows_gap_at(tracer->rows, address);
	return elf_range_part(tracer->gap, address - tracer->gap.address, MAX_INSTRUCTION_BYTES);
}

void tracer_add_lead(struct tracer *tracer, enum lead_kind kind, uint64_t address)
{
	struct point point = { address, 0,
			       kind == LEAD_PROCESS_ENTRY ? MODE_OUTERMOST : MODE_DEPTH };

	if (address && tracer->leads[kind].count < MAX_STEPS && uncovered_at(tracer, address).size)
		array_push(&tracer->leads[kind], point);
}

static void push(struct point *point, const struct instruction *instruction)
{
	int32_t slot = point->depth / ARCH_WORD + 2;

	point->depth += ARCH_WORD;
	if (instruction->moves_fp && !point->fp_slot && slot <= UINT8_MAX)
		point->fp_slot = slot;
	if (instruction->moves_bx && !point->bx_slot && slot <= UINT8_MAX)
		point->bx_slot = slot;
}

static void release(struct point *point, int64_t bytes)
{
	point->depth = bytes < -MAX_DEPTH ? MAX_DEPTH : (int32_t)(point->depth - bytes);
	if (point->fp_slot > point->depth / ARCH_WORD + 1)
		point->fp_slot = UNWIND_SLOT_SAME;
	if (point->bx_slot > point->depth / ARCH_WORD + 1)
		point->bx_slot = UNWIND_SLOT_SAME;
}

/* False if the frame can no longer be told. */
static bool change_depth(struct point *point, const struct instruction *instruction)
{
	switch (instruction->kind) {
	case INSTRUCTION_PUSH:
		push(point, instruction);
		break;
	case INSTRUCTION_POP:
		release(point, ARCH_WORD);
		break;
	case INSTRUCTION_ADD_TO_SP:
		release(point, instruction->constant);
		break;
	case INSTRUCTION_SP_TO_FP:
		if (point->depth == ARCH_WORD && point->fp_slot)
			point->mode = MODE_FRAME_POINTER;
		break;
	case INSTRUCTION_CLEAR_FP:
		/* Clearing it without having saved it is how the ABI marks a thread's entry. */
		if (!point->depth)
			point->mode = MODE_OUTERMOST;
		break;
	case INSTRUCTION_SET_SP:
	case INSTRUCTION_LEAVE:
		return false;
	default:
		break;
	}
	return point->depth < MAX_DEPTH;
}

static bool change_frame(struct point *point, const struct instruction *instruction)
{
	if (point->mode == MODE_DEPTH)
		return change_depth(point, instruction);
	if (point->mode == MODE_FRAME_POINTER &&
	    (instruction->kind == INSTRUCTION_LEAVE ||
	     (instruction->kind == INSTRUCTION_POP && instruction->moves_fp)))
		*point = (struct point){ point->address, 0, MODE_DEPTH };
	return true;
}

static void find_lead(struct tracer *tracer, enum lead_kind kind, uint64_t address)
{
	array_push(&tracer->found, (struct lead){ { address, 0, MODE_DEPTH }, kind });
}

/* Queues whatever can follow @instruction, after which the frame is @next. False on nonsense. */
static bool follow(struct tracer *tracer, const struct instruction *instruction, struct point next)
{
	struct point jumped = next;

	jumped.address = instruction->target;
	switch (instruction->kind) {
	case INSTRUCTION_RETURN:
		return next.mode == MODE_DEPTH && !next.depth;
	case INSTRUCTION_TRAP:
		return true;
	case INSTRUCTION_CALL:
		find_lead(tracer, LEAD_FUNCTION, instruction->target);
		array_push(&tracer->found, (struct lead){ next, LEAD_AFTER_CALL });
		/* Running on into the next function puts its calls out of alignment. */
		return tracer->origin.kind != LEAD_AFTER_CALL || next.mode != MODE_DEPTH ||
		       (next.depth - tracer->origin.point.depth) % CALL_ALIGNMENT == 0;
	case INSTRUCTION_JUMP:
		/* Even the outermost frame makes a tail call, as far as its target can tell. */
		if (next.mode == MODE_OUTERMOST)
			find_lead(tracer, LEAD_ADDRESS_TAKEN, instruction->target);
		else if (instruction->target)
			array_push(&tracer->paths, jumped);
		return true;
	case INSTRUCTION_BRANCH:
		array_push(&tracer->paths, jumped);
		break;
	case INSTRUCTION_TAKE_ADDRESS:
		find_lead(tracer, LEAD_ADDRESS_TAKEN, instruction->memory);
		break;
	default:
		break;
	}
	array_push(&tracer->paths, next);
	return true;
}

static bool visit(struct tracer *tracer, struct point point)
{
	struct elf_range bytes = uncovered_at(tracer, point.address);
	struct instruction instruction;

	if (!bytes.size)
		return true;

	uint32_t id = intern_add(&tracer->points, &(struct point){ point.address });
	struct point *known = intern_at(&tracer->points, id);

	if (known->mode != MODE_DROPPED)
		return known->mode == point.mode && known->depth == point.depth;
	if (++tracer->steps > MAX_STEPS || point.depth < 0 ||
	    !instruction_decode(elf_reader_view(&tracer->code, bytes.offset, bytes.size),
				point.address, &instruction))
		return false;
	point.size = instruction.size;
	*known = point;
	array_push(&tracer->visited, id);
	point.address += instruction.size;
	return !change_frame(&point, &instruction) || follow(tracer, &instruction, point);
}

static void follow_stretch(struct tracer *tracer, struct lead lead)
{
	tracer->origin = lead;
	tracer->paths.count = tracer->visited.count = tracer->found.count = 0;

	bool sound = visit(tracer, lead.point);

	while (sound && tracer->paths.count)
		sound = visit(tracer, tracer->paths.items[--tracer->paths.count]);
	if (sound) {
		array_for_each(found, &tracer->found)
			array_push(&tracer->leads[found->kind], found->point);
	} else {
		array_for_each(id, &tracer->visited)
			((struct point *)intern_at(&tracer->points, *id))->mode = MODE_DROPPED;
	}
}

static bool take_surest_lead(struct tracer *tracer, struct lead *out)
{
	for (out->kind = 0; out->kind < LEAD_KINDS; out->kind++) {
		if (tracer->leads[out->kind].count) {
			out->point =
				tracer->leads[out->kind].items[--tracer->leads[out->kind].count];
			return true;
		}
	}
	return false;
}

static struct unwind_rule rule_of(const struct point *point)
{
	if (point->mode == MODE_OUTERMOST)
		return rule_of_kind(UNWIND_OUTERMOST);

	struct unwind_rule rule = rule_at_depth(point->depth);

	rule.fp_slot = point->fp_slot;
	rule.bx_slot = point->bx_slot;
	return point->mode == MODE_FRAME_POINTER ? rule_of_frame_pointer() : rule;
}

static int compare_points(const void *left, const void *right)
{
	const struct point *a = left, *b = right;

	return COMPARE(a->address, b->address);
}

/* Adds one span for the adjoining instructions from @first on, and returns the point after them. */
static const struct point *add_run(struct rows *rows, const struct point *first,
				   const struct point *end)
{
	const struct point *last = first;

	if (first->mode == MODE_DROPPED)
		return first + 1;
	while (last + 1 < end && last[1].mode != MODE_DROPPED &&
	       last[1].address == last->address + last->size)
		last++;

	struct unwind_rule none = rule_of_kind(UNWIND_NO_INFO);
	uint64_t after = last->address + last->size;

	/* What follows may be code that was not reached, and must not be taken for padding. */
	rows_begin(rows, first->address, after + 1 - first->address);
	for (const struct point *point = first; point <= last; point++) {
		struct unwind_rule rule = rule_of(point);

		rows_add(rows, point->address, &rule);
	}
	rows_add(rows, after, &none);
	return last + 1;
}

void tracer_run(struct tracer *tracer)
{
	for (struct lead lead; tracer->steps < MAX_STEPS && take_surest_lead(tracer, &lead);)
		follow_stretch(tracer, lead);
	if (!tracer->points.count)
		return;

	struct point *points = intern_at(&tracer->points, 0), *end = points + tracer->points.count;

	qsort(points, tracer->points.count, sizeof(*points), compare_points);
	for (const struct point *point = points; point < end;)
		point = add_run(tracer->rows, point, end);
	intern_release(&tracer->points);
}
