/*
 * A stretch is all that can be reached from a lead without passing a call. It is kept only if it
 * makes sense as a whole: every path gives an instruction the same depth, and returns from depth 0.
 *
 * What follows a call is a lead of its own, and a weak one, as the call may never return and the
 * next function may begin there. So surer leads go first, and a weak one that meets their code at
 * another depth is dropped.
 */
#include "unwind/tracer.h"

#include "arch/hooks.h"

#define MAX_STEPS 400000
#define CODE_STRIDE 4096

/* The frame as it is before the instruction at an address. */
struct point {
	uint64_t address;
	struct traced_frame frame;
	uint8_t size;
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
	struct tracer tracer = { .rows = rows,
				 .code = { .elf = rows->elf,
					   .range = { .size = rows->elf->size },
					   .stride = CODE_STRIDE },
				 .points = INTERN_MAP(struct point, frame) };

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
	return elf_range_part(tracer->gap, address - tracer->gap.address,
			      ARCH_MAX_INSTRUCTION_BYTES);
}

void tracer_add_lead(struct tracer *tracer, enum lead_kind kind, uint64_t address)
{
	struct point point = { .address = address,
			       .frame.mode =
				       kind == LEAD_PROCESS_ENTRY ? MODE_OUTERMOST : MODE_DEPTH };

	if (address && tracer->leads[kind].count < MAX_STEPS && uncovered_at(tracer, address).size)
		array_push(&tracer->leads[kind], point);
}

static void find_lead(struct tracer *tracer, enum lead_kind kind, uint64_t address)
{
	array_push(&tracer->found,
		   (struct lead){ .point = { .address = address, .frame.mode = MODE_DEPTH },
				  .kind = kind });
}

/* Queues whatever can follow @instruction, after which the frame is @next. False on nonsense. */
static bool follow(struct tracer *tracer, const struct traced_instruction *instruction,
		   struct point next)
{
	struct point jumped = next;

	jumped.address = instruction->target;
	switch (instruction->flow) {
	case FLOW_RETURN:
		return next.frame.mode == MODE_DEPTH && !next.frame.depth;
	case FLOW_END:
		return true;
	case FLOW_CALL:
		find_lead(tracer, LEAD_FUNCTION, instruction->target);
		array_push(&tracer->found, (struct lead){ .point = next, .kind = LEAD_AFTER_CALL });
		/* Running on into the next function puts its calls out of alignment. */
		return tracer->origin.kind != LEAD_AFTER_CALL || next.frame.mode != MODE_DEPTH ||
		       (next.frame.depth - tracer->origin.point.frame.depth) %
				       ARCH_STACK_ALIGNMENT ==
			       0;
	case FLOW_JUMP:
		/* Even the outermost frame makes a tail call, as far as its target can tell. */
		if (next.frame.mode == MODE_OUTERMOST)
			find_lead(tracer, LEAD_ADDRESS_TAKEN, instruction->target);
		else if (instruction->target)
			array_push(&tracer->paths, jumped);
		return true;
	case FLOW_BRANCH:
		array_push(&tracer->paths, jumped);
		break;
	case FLOW_TAKE_ADDRESS:
		find_lead(tracer, LEAD_ADDRESS_TAKEN, instruction->target);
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
	struct traced_instruction instruction;
	struct point next = point;

	if (!bytes.size)
		return true;

	uint32_t id = intern_add(&tracer->points, &(struct point){ .address = point.address });
	struct point *known = intern_at(&tracer->points, id);

	if (known->frame.mode != MODE_DROPPED)
		return known->frame.mode == point.frame.mode &&
		       known->frame.depth == point.frame.depth;
	if (++tracer->steps > MAX_STEPS || point.frame.depth < 0 ||
	    !arch_trace(elf_reader_view(&tracer->code, bytes.offset, bytes.size), point.address,
			&next.frame, &instruction))
		return false;
	point.size = instruction.size;
	*known = point;
	array_push(&tracer->visited, id);
	next.address += instruction.size;
	return follow(tracer, &instruction, next);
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
			((struct point *)intern_at(&tracer->points, *id))->frame.mode =
				MODE_DROPPED;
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

	if (first->frame.mode == MODE_DROPPED)
		return first + 1;
	while (last + 1 < end && last[1].frame.mode != MODE_DROPPED &&
	       last[1].address == last->address + last->size)
		last++;

	struct unwind_rule none = rule_of_kind(UNWIND_NO_INFO);
	uint64_t after = last->address + last->size;

	/* What follows may be code that was not reached, and must not be taken for padding. */
	rows_begin(rows, first->address, after + 1 - first->address);
	for (const struct point *point = first; point <= last; point++) {
		struct unwind_rule rule = arch_rule_from_trace(&point->frame);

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
