/* Turns call frame information into x86-64's rules. */
#include <dwarf.h>

#include "arch/hooks.h"

#define PLT_ENTRY_BYTES 16

/* In the order of ARCH_FOLLOWED_REGISTERS. */
enum {
	COLUMN_FP,
	COLUMN_BX,
};

/* A PLT entry pushes a word part-way through, which linkers write as ((pc & 15) >= N) << 3. */
bool arch_read_address_test(struct cursor *in, uint64_t *threshold)
{
	static const uint8_t before[] = { DW_OP_breg0 + REGISTER_PC, 0, DW_OP_lit15, DW_OP_and };
	static const uint8_t after[] = { DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus };
	struct {
		uint8_t before[sizeof(before)], literal, after[sizeof(after)];
	} test;

	if (!cursor_read(in, &test, sizeof(test)))
		return false;
	*threshold = (uint8_t)(test.literal - DW_OP_lit0);
	return memcmp(test.before, before, sizeof(before)) == 0 && *threshold < PLT_ENTRY_BYTES &&
	       memcmp(test.after, after, sizeof(after)) == 0;
}

bool arch_ignores_cfi_operation(uint8_t operation)
{
	return false;
}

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

struct unwind_rule arch_rule_from_cfi(const struct cfi_state *state, bool is_signal,
				      uint64_t address)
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
	if (cfa.kind == EXPRESSION_BY_ADDRESS && address % PLT_ENTRY_BYTES >= cfa.addend)
		cfa.offset += ARCH_WORD;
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
