/* Runs the call frame instructions of a file, following only the registers that a walk needs. */
#include <dwarf.h>
#include <sys/param.h>

#include "elf/cfi_reader.h"
#include "unwind/expression.h"
#include "unwind/sources.h"

#define MAX_REMEMBERED 32
#define PRIMARY_MASK 0xc0

enum column {
	COLUMN_FP,
	COLUMN_BX,
	COLUMN_SP,
	COLUMN_RETURN,
	COLUMN_IGNORED,
	COLUMNS,
};

enum saved_kind {
	SAVED_SAME,
	SAVED_UNDEFINED,
	SAVED_AT_CFA, /* At CFA + value. */
	SAVED_AT_FP,
	SAVED_IN_REGISTER,
	SAVED_OTHERWISE,
};

struct saved {
	enum saved_kind kind;
	int64_t value;
};

struct frame_state {
	struct expression cfa;
	struct saved columns[COLUMNS];
};

struct machine {
	struct rows *rows;
	const struct cfi_common *common;
	uint64_t address, end;
	struct frame_state now, initial;
	struct frame_state remembered[MAX_REMEMBERED];
	size_t depth;
};

static uint16_t slot_of(struct saved saved)
{
	if (saved.kind == SAVED_SAME)
		return UNWIND_SLOT_SAME;
	if (saved.value > 0 || saved.value % ARCH_WORD ||
	    saved.value / ARCH_WORD <= 1 - UNWIND_SLOT_FROM_FP)
		return UNWIND_SLOT_UNKNOWN;

	uint16_t words = -saved.value / ARCH_WORD;

	if (saved.kind == SAVED_AT_FP)
		return UNWIND_SLOT_FROM_FP | words;
	return saved.kind == SAVED_AT_CFA && words ? words : UNWIND_SLOT_UNKNOWN;
}

static struct unwind_rule rule_of(const struct frame_state *state, bool is_signal)
{
	struct expression cfa = state->cfa;
	struct saved return_address = state->columns[COLUMN_RETURN];
	bool indirect = cfa.kind == EXPRESSION_INDIRECT;
	bool in_register = return_address.kind == SAVED_IN_REGISTER &&
			   (uint64_t)return_address.value < REGISTER_PC;
	bool below_cfa = return_address.kind == SAVED_AT_CFA && return_address.value == -ARCH_WORD;

	if (return_address.kind == SAVED_UNDEFINED)
		return rule_of_kind(UNWIND_OUTERMOST);
	if (is_signal && indirect && cfa.base == REGISTER_SP && cfa.offset == ARCH_SIGNAL_SP)
		return rule_of_kind(UNWIND_SIGNAL);
	if (cfa.kind == EXPRESSION_OTHER || cfa.base >= REGISTER_PC || cfa.offset < INT32_MIN ||
	    cfa.offset > INT32_MAX - ARCH_WORD || cfa.addend > INT32_MAX ||
	    !(in_register || below_cfa) || state->columns[COLUMN_SP].kind != SAVED_SAME)
		return rule_of_kind(UNWIND_UNSUPPORTED);
	return (struct unwind_rule){
		.kind = indirect ? UNWIND_INDIRECT : UNWIND_OFFSET,
		.base = cfa.base,
		.return_register = in_register ? return_address.value : UNWIND_RETURN_BELOW_CFA,
		.index = cfa.index,
		.fp_slot = slot_of(state->columns[COLUMN_FP]),
		.bx_slot = slot_of(state->columns[COLUMN_BX]),
		.offset = (int32_t)cfa.offset,
		.addend = indirect ? (int32_t)cfa.addend : 0,
	};
}

static void add_plt_rows(struct machine *machine, struct unwind_rule rule, uint64_t end)
{
	struct unwind_rule pushed = rule;

	pushed.offset += ARCH_WORD;
	for (uint64_t at = machine->address; at < end && !rows_are_over_limit(machine->rows); at++)
		rows_add(machine->rows, at,
			 at % PLT_ENTRY_BYTES >= machine->now.cfa.addend ? &pushed : &rule);
}

/* The present state holds for the next @size bytes. */
static void advance(struct machine *machine, uint64_t size)
{
	struct unwind_rule rule = rule_of(&machine->now, machine->common->is_signal);

	size = MIN(size, machine->end - machine->address);
	if (machine->now.cfa.kind == EXPRESSION_PLT && rule.kind == UNWIND_OFFSET)
		add_plt_rows(machine, rule, machine->address + size);
	else if (size)
		rows_add(machine->rows, machine->address, &rule);
	machine->address += size;
}

static bool advance_by_operand(struct machine *machine, struct cursor *in, size_t size)
{
	uint64_t distance = 0;

	if (!cursor_read(in, &distance, size))
		return false;
	advance(machine, distance * machine->common->code_factor);
	return true;
}

static enum column column_of(const struct machine *machine, uint64_t number)
{
	if (number == machine->common->return_column)
		return COLUMN_RETURN;
	if (number == REGISTER_FP)
		return COLUMN_FP;
	if (number == REGISTER_BX)
		return COLUMN_BX;
	return number == REGISTER_SP ? COLUMN_SP : COLUMN_IGNORED;
}

static bool read_factored(const struct machine *machine, struct cursor *in, bool is_signed,
			  int64_t *out)
{
	uint64_t value;

	if (!cursor_leb(in, is_signed, &value))
		return false;
	*out = (int64_t)(value * (uint64_t)machine->common->data_factor);
	return true;
}

static bool read_expression(struct cursor *in, struct expression *out)
{
	struct cursor body;
	uint64_t size;

	if (!cursor_uleb(in, &size) || !cursor_slice(in, size, &body))
		return false;
	*out = expression_recognise(body);
	return true;
}

/* An instruction about the register @number. */
static bool run_on_register(struct machine *machine, uint8_t operation, uint64_t number,
			    struct cursor *in)
{
	enum column column = column_of(machine, number);
	struct saved *saved = &machine->now.columns[column];
	struct expression place;

	*saved = (struct saved){ SAVED_OTHERWISE };
	switch (operation) {
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		saved->kind = SAVED_AT_CFA;
		return read_factored(machine, in, operation == DW_CFA_offset_extended_sf,
				     &saved->value);
	case DW_CFA_restore_extended:
		*saved = machine->initial.columns[column];
		return true;
	case DW_CFA_undefined:
		saved->kind = SAVED_UNDEFINED;
		return true;
	case DW_CFA_same_value:
		saved->kind = SAVED_SAME;
		return true;
	case DW_CFA_register:
		saved->kind = SAVED_IN_REGISTER;
		return cursor_uleb(in, (uint64_t *)&saved->value);
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
	case DW_CFA_GNU_negative_offset_extended:
		if (!cursor_sleb(in, &saved->value))
			return false;
		/* Saying that the caller's stack pointer is the CFA says nothing new. */
		if (column == COLUMN_SP && !saved->value)
			saved->kind = SAVED_SAME;
		return true;
	case DW_CFA_expression:
		if (!read_expression(in, &place))
			return false;
		if (place.kind == EXPRESSION_OFFSET && place.base == REGISTER_FP)
			*saved = (struct saved){ SAVED_AT_FP, place.offset };
		return true;
	case DW_CFA_val_expression:
		return read_expression(in, &place);
	default:
		return false;
	}
}

static bool run_extended(struct machine *machine, uint8_t operation, struct cursor *in)
{
	struct expression *cfa = &machine->now.cfa;
	uint64_t operand;

	switch (operation) {
	case DW_CFA_nop:
		return true;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		return advance_by_operand(machine, in, 1u << (operation - DW_CFA_advance_loc1));
	case DW_CFA_remember_state:
		if (machine->depth == MAX_REMEMBERED)
			return false;
		machine->remembered[machine->depth++] = machine->now;
		return true;
	case DW_CFA_restore_state:
		if (!machine->depth)
			return false;
		machine->now = machine->remembered[--machine->depth];
		return true;
	case DW_CFA_def_cfa:
		*cfa = (struct expression){ EXPRESSION_OFFSET };
		return cursor_uleb(in, &cfa->base) && cursor_uleb(in, (uint64_t *)&cfa->offset);
	case DW_CFA_def_cfa_sf:
		*cfa = (struct expression){ EXPRESSION_OFFSET };
		return cursor_uleb(in, &cfa->base) &&
		       read_factored(machine, in, true, &cfa->offset);
	case DW_CFA_def_cfa_register:
		return cfa->kind == EXPRESSION_OFFSET && cursor_uleb(in, &cfa->base);
	case DW_CFA_def_cfa_offset:
		return cfa->kind == EXPRESSION_OFFSET && cursor_uleb(in, (uint64_t *)&cfa->offset);
	case DW_CFA_def_cfa_offset_sf:
		return cfa->kind == EXPRESSION_OFFSET &&
		       read_factored(machine, in, true, &cfa->offset);
	case DW_CFA_def_cfa_expression:
		return read_expression(in, cfa);
	case DW_CFA_GNU_args_size:
		return cursor_uleb(in, &operand);
	default:
		return cursor_uleb(in, &operand) &&
		       run_on_register(machine, operation, operand, in);
	}
}

static bool run(struct machine *machine, struct cursor in)
{
	bool good = true;

	for (uint8_t operation; good && cursor_u8(&in, &operation);) {
		uint8_t primary = operation & PRIMARY_MASK, operand = operation & ~PRIMARY_MASK;

		if (primary == DW_CFA_advance_loc)
			advance(machine, operand * machine->common->code_factor);
		else if (primary == DW_CFA_offset)
			good = run_on_register(machine, DW_CFA_offset_extended, operand, &in);
		else if (primary == DW_CFA_restore)
			good = run_on_register(machine, DW_CFA_restore_extended, operand, &in);
		else
			good = run_extended(machine, operation, &in);
	}
	return good;
}

static void add_function(struct machine *machine, const struct cfi_function *function)
{
	const struct cfi_common *common = function->common;

	if (!rows_begin(machine->rows, function->address, function->size))
		return;
	machine->common = common;
	machine->address = function->address;
	machine->end = function->address + machine->rows->open.size;
	machine->now = machine->initial = (struct frame_state){ 0 };
	machine->depth = 0;

	bool good = run(machine, cursor_over(common->instructions, common->instruction_size));

	machine->initial = machine->now;
	/* Whatever follows an instruction that makes no sense is unknown. */
	if (!good || !run(machine, function->instructions))
		machine->now = (struct frame_state){ 0 };
	advance(machine, UINT64_MAX);
}

void rows_from_eh_frame(struct rows *rows)
{
	AUTO(cfi_reader_release) struct cfi_reader frame = cfi_reader_open_eh_frame(rows->elf);
	struct machine machine = { rows };
	struct cfi_function function;

	while (!rows_are_over_limit(rows) && cfi_reader_next(&frame, &function))
		add_function(&machine, &function);
}

void rows_from_debug_frame(struct rows *rows, const struct elf_file *file)
{
	AUTO(cfi_reader_release) struct cfi_reader entries = cfi_reader_open_debug_frame(file);
	struct machine machine = { .rows = rows };
	struct cfi_function function;

	rows_sort(rows);
	while (!rows_are_over_limit(rows) && cfi_reader_next(&entries, &function)) {
		if (rows_gap_at(rows, function.address).size)
			add_function(&machine, &function);
	}
}
