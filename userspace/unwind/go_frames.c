/*
 * Go's table gives the depth of the stack at each instruction. That is all it takes, but for the
 * few functions of the runtime that change stacks or that the kernel enters.
 */
#include <sys/param.h>

#include "elf/go_table.h"
#include "elf/symbol_section.h"
#include "unwind/sources.h"

#define MAX_STEP_BYTES 20
#define MAX_PROLOGUE_BYTES 12

enum treatment {
	BY_DEPTH,
	/* SP may be on another stack, but FP still leads back to the goroutine's. */
	BY_FRAME_POINTER,
	/* The goroutine that it came from is parked, moving, or already on another thread. */
	AS_OUTERMOST,
	AS_MORESTACK,
	AS_CLONE,
	AS_UNKNOWN_SWITCH,
};

static const struct {
	const char *name;
	enum treatment treatment;
} special_functions[] = {
	/* Go calls it outermost, but it returns to the signal trampoline like any handler. */
	{ "runtime.sigtramp", BY_DEPTH },
	{ "runtime.systemstack", BY_FRAME_POINTER },
	{ "runtime.asmcgocall", BY_FRAME_POINTER },
	{ "runtime.mcall", AS_OUTERMOST },
	{ "runtime.morestack", AS_MORESTACK },
	{ "gogo", AS_OUTERMOST },
	{ "runtime.clone", AS_CLONE },
};

struct go_reader {
	struct rows *rows;
	struct go_table table;
	struct elf_reader names, values;
	uint64_t schedule; /* The position of that function's name, or UINT64_MAX. */
};

static enum treatment treatment_of(struct go_reader *reader, const struct go_function *function)
{
	char name[ELF_MAX_STRING];

	if (!function->is_outermost && !function->switches_stack)
		return BY_DEPTH;
	elf_reader_string(&reader->names, function->name, name);
	for (size_t i = 0; i < COUNT_OF(special_functions); i++) {
		if (strcmp(name, special_functions[i].name) == 0)
			return special_functions[i].treatment;
	}
	return function->is_outermost ? AS_OUTERMOST : AS_UNKNOWN_SWITCH;
}

/* A pair of the change in depth, in zigzag form, and the bytes of code that then have it. */
static bool read_step(struct elf_reader *values, uint64_t *position, uint64_t *change,
		      uint64_t *size)
{
	struct cursor in = elf_reader_view(values, *position, MAX_STEP_BYTES);
	size_t available = in.left;

	if (!cursor_uleb(&in, change) || !*change || !cursor_uleb(&in, size) || !*size)
		return false;
	*change = *change & 1 ? ~(*change >> 1) : *change >> 1;
	*position += available - in.left;
	return true;
}

static bool has_frame(struct go_reader *reader, const struct go_function *function)
{
	uint64_t position = function->depths, change, size;
	bool has_first = read_step(&reader->values, &position, &change, &size);

	return has_first && read_step(&reader->values, &position, &change, &size);
}

/* Code in which the stack keeps one depth. Positions count from the function's start. */
struct stretch {
	uint64_t start, end;
	int32_t depth;
	bool opens_frame;
};

/* Since 1.21 a prologue is push and mov. Before, it was sub, a store of FP, and lea. */
static uint64_t after_frame_pointer_is_set(struct elf_reader *code, uint64_t start)
{
	static const uint8_t sp_to_fp[] = { 0x48, 0x89, 0xe5 }, lea[] = { 0x48, 0x8d };
	uint8_t prologue[MAX_PROLOGUE_BYTES];

	if (!elf_reader_read(code, start, prologue, sizeof(prologue)))
		return start;

	const uint8_t *found = memmem(prologue, sizeof(prologue), sp_to_fp, sizeof(sp_to_fp));

	if (!found)
		found = memmem(prologue, sizeof(prologue), lea, sizeof(lea));
	return found ? start + (uint64_t)(found - prologue) + 1 : start;
}

/* FP is the caller's until the prologue sets it, and again at the last add before 1.21. */
static struct stretch with_own_frame_pointer(struct elf_reader *code, struct stretch stretch)
{
	const uint8_t drop_frame[] = { 0x48, 0x83, 0xc4, (uint8_t)stretch.depth };
	uint8_t last[sizeof(drop_frame)];

	if (stretch.opens_frame)
		stretch.start = after_frame_pointer_is_set(code, stretch.start);
	if (stretch.end >= stretch.start + sizeof(last) && stretch.depth <= INT8_MAX &&
	    elf_reader_read(code, stretch.end - sizeof(last), last, sizeof(last)) &&
	    memcmp(last, drop_frame, sizeof(last)) == 0)
		stretch.end -= sizeof(last);
	return stretch;
}

static void add_stretch(struct rows *rows, struct elf_reader *code, struct stretch stretch,
			bool by_frame_pointer, enum unwind_kind kind)
{
	uint64_t function = code->range.address;
	struct unwind_rule bare = rule_at_depth(stretch.depth), framed = bare;
	struct stretch inner = stretch;

	if (stretch.depth && by_frame_pointer) {
		framed = rule_of_frame_pointer();
		inner = with_own_frame_pointer(code, stretch);
	} else if (stretch.depth) {
		framed.fp_slot = SAVED_FP_SLOT;
		/* After a sub, the first instruction has yet to store FP. */
		if (stretch.opens_frame && stretch.depth > ARCH_WORD)
			inner.start++;
	}
	bare.kind = framed.kind = kind;
	if (stretch.start < inner.start)
		rows_add(rows, function + stretch.start, &bare);
	if (inner.start < inner.end)
		rows_add(rows, function + inner.start, &framed);
	if (inner.end < stretch.end)
		rows_add(rows, function + inner.end, &bare);
}

static void add_depths(struct go_reader *reader, const struct go_function *function,
		       bool by_frame_pointer)
{
	AUTO(elf_reader_release)
	struct elf_reader code = elf_reader_scattered(reader->rows->elf, reader->rows->open);
	uint64_t position = function->depths, depth = UINT64_MAX, change, size;
	struct unwind_rule unsupported = rule_of_kind(UNWIND_UNSUPPORTED);
	enum unwind_kind kind =
		function->name == reader->schedule ? UNWIND_GO_SCHEDULE : UNWIND_OFFSET;
	bool had_frame = false;

	for (uint64_t at = 0;
	     at < function->size && read_step(&reader->values, &position, &change, &size);
	     at += size) {
		size = MIN(size, function->size - at);
		depth += change;
		if (depth <= INT32_MAX - ARCH_WORD)
			add_stretch(reader->rows, &code,
				    (struct stretch){ at, at + size, (int32_t)depth, !had_frame },
				    by_frame_pointer, kind);
		else
			rows_add(reader->rows, function->address + at, &unsupported);
		had_frame |= depth != 0;
	}
}

/* Only the new thread runs what follows the load of its stack pointer. */
static void add_new_thread(struct rows *rows, struct elf_range code)
{
	static const uint8_t si_to_sp[] = { 0x48, 0x89, 0xf4 };
	AUTO(elf_reader_release) struct elf_reader reader = elf_reader_stream(rows->elf, code);
	struct unwind_rule rule = rule_at_depth(0);
	uint64_t at = 0;

	rows_add(rows, code.address, &rule);
	rule = rule_of_kind(UNWIND_OUTERMOST);
	if (elf_reader_find(&reader, si_to_sp, sizeof(si_to_sp), &at))
		rows_add(rows, code.address + at, &rule);
}

static void add_function(struct go_reader *reader, const struct go_function *function)
{
	enum treatment treatment = treatment_of(reader, function);
	struct unwind_rule rule = rule_of_kind(UNWIND_UNSUPPORTED);

	if (treatment == AS_CLONE) {
		add_new_thread(reader->rows, reader->rows->open);
		return;
	}
	if (treatment == AS_MORESTACK) {
		rule = rule_at_depth(0);
		rule.kind = UNWIND_GO_MORESTACK;
	} else if (treatment == BY_DEPTH ||
		   (treatment != AS_OUTERMOST && has_frame(reader, function))) {
		add_depths(reader, function, treatment != BY_DEPTH);
		return;
	}
	/* Before 1.21 these have no frame: FP is their caller's, which the stack then lacks. */
	if (treatment == BY_FRAME_POINTER)
		rule = rule_of_frame_pointer();
	else if (treatment == AS_OUTERMOST)
		rule = rule_of_kind(UNWIND_OUTERMOST);
	rows_add(reader->rows, function->address, &rule);
}

/* The trampoline is as small as a function can be, which spares reading every name. */
static bool is_signal_trampoline(struct go_reader *reader, const struct go_function *function)
{
	char name[ELF_MAX_STRING];

	if (function->size > 32)
		return false;
	elf_reader_string(&reader->names, function->name, name);
	return elf_is_signal_trampoline(name);
}

/* One search, which ends among the runtime's names, spares reading the name of every function. */
static uint64_t find_schedule(const struct elf_file *elf, struct elf_range all_names)
{
	static const char name[] = "\0runtime.schedule";
	AUTO(elf_reader_release) struct elf_reader names = elf_reader_stream(elf, all_names);
	uint64_t at = 0;

	return elf_reader_find(&names, name, sizeof(name), &at) ? at + 1 : UINT64_MAX;
}

void rows_from_go_table(struct rows *rows)
{
	struct go_reader reader = { rows, go_table_open(rows->elf) };
	struct go_function function;

	reader.names = elf_reader_scattered(rows->elf, reader.table.names);
	reader.values = elf_reader_scattered(rows->elf, reader.table.values);
	reader.schedule = find_schedule(rows->elf, reader.table.names);
	while (!rows_are_over_limit(rows) && go_table_next(&reader.table, &function)) {
		if (is_signal_trampoline(&reader, &function))
			rows_add_signal_trampoline(rows, function.address, function.size);
		else if (function.depths && rows_begin(rows, function.address, function.size))
			add_function(&reader, &function);
	}
	elf_reader_release(&reader.names);
	elf_reader_release(&reader.values);
	go_table_release(&reader.table);
}
