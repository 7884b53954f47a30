/* One step from a frame to its caller, compiled both into the sampler and for the host. */
#pragma once

#include "core/unwind_go.h"
#include "arch/unwind_source.h"
#include "core/unwind_table.h"

/* The code of the last row at or before @offset, which lies in the page numbered @page. */
UNWIND_INLINE __u32 unwind_find_code(struct unwind_source *source, __u32 page, __u32 offset)
{
	__u32 first = unwind_table_word(source, UNWIND_HEADER_WORDS + page);
	__u32 count = unwind_table_word(source, UNWIND_HEADER_WORDS + page + 1) - first + 1;
	__u64 key = offset << UNWIND_CODE_BITS | UNWIND_CODE_MASK;
	__u32 found = first - 1;

	/* Free of branches on the data, which the processor and the verifier both pay for. */
	for (int round = 0; round <= UNWIND_PAGE_SHIFT && count > 1; round++) {
		__u32 half = count / 2;
		__s64 distance = (__s64)(key - unwind_table_word(source, found + half));

		__asm__("" : "+r"(distance));
		found += half & ~(__u32)(distance >> 63);
		count -= half;
	}
	return unwind_table_word(source, found) & UNWIND_CODE_MASK;
}

UNWIND_INLINE void unwind_find_rule(struct unwind_source *source, struct unwind_header header,
				    __u32 offset, struct unwind_rule *rule)
{
	__u32 page = (offset >> UNWIND_PAGE_SHIFT) - header.first_page;

	if (page >= header.page_count) {
		*rule = (struct unwind_rule){ .kind = UNWIND_NO_INFO };
		return;
	}

	__u32 code = unwind_find_code(source, page, offset);

	if (code & UNWIND_CODE_INLINE) {
		*rule = (struct unwind_rule){
			.kind = UNWIND_OFFSET,
			.base = code & UNWIND_CODE_FROM_FP ? REGISTER_FP : REGISTER_SP,
			.return_register = UNWIND_RETURN_BELOW_CFA,
			.fp_slot = code >> UNWIND_CODE_FP_SHIFT & UNWIND_CODE_SLOT_MASK,
			.bx_slot = code >> UNWIND_CODE_BX_SHIFT & UNWIND_CODE_SLOT_MASK,
			.offset = (__s32)(code & UNWIND_CODE_OFFSET_MASK) * ARCH_WORD,
		};
		return;
	}

	__u32 position = UNWIND_HEADER_WORDS + header.page_count + 1 + code * UNWIND_RULE_WORDS;
	__u32 words[UNWIND_RULE_WORDS];

	for (__u32 i = 0; i < UNWIND_RULE_WORDS; i++)
		words[i] = unwind_table_word(source, position + i);
	__builtin_memcpy(rule, words, sizeof(*rule));
}

UNWIND_INLINE enum unwind_outcome unwind_register(struct unwind_source *source,
						  const struct unwind_state *state, __u64 number,
						  __u64 *out)
{
	/* Only assembly keeps its frame in one across a call, to code that leaves it alone. */
	bool is_intact =
		!state->scratch_lost && ARCH_SCRATCH_REGISTERS & 1 << (number % REGISTER_PC);
	__u8 place = state->all_registers || is_intact || number == REGISTER_SP ? UNWIND_IN_HAND
										: UNWIND_LOST;

	if (number == REGISTER_FP)
		place = state->fp_place;
	else if (number == REGISTER_BX)
		place = state->bx_place;
	if (place == UNWIND_LOST)
		return UNWIND_UNSUPPORTED_RULE;
	*out = state->registers[number % REGISTER_PC];
	if (place == UNWIND_ON_STACK && !unwind_read_stack(source, *out, out))
		return UNWIND_UNREADABLE_STACK;
	return UNWIND_CONTINUES;
}

UNWIND_INLINE void unwind_locate(__u16 slot, __u64 cfa, __u64 fp, __u64 *value, __u8 *place)
{
	if (slot == UNWIND_SLOT_UNKNOWN) {
		*place = UNWIND_LOST;
	} else if (slot != UNWIND_SLOT_SAME) {
		*value = (slot & UNWIND_SLOT_FROM_FP ? fp : cfa) -
			 (__u64)(slot & ~UNWIND_SLOT_FROM_FP) * ARCH_WORD;
		*place = UNWIND_ON_STACK;
	}
}

UNWIND_INLINE enum unwind_outcome unwind_enter(struct unwind_state *state, __u64 pc, __u64 sp,
					       bool interrupted)
{
	state->registers[REGISTER_PC] = pc;
	state->registers[REGISTER_SP] = sp;
	state->interrupted = interrupted;
	state->all_registers = false;
	return UNWIND_CONTINUES;
}

UNWIND_INLINE enum unwind_outcome unwind_by_offset(struct unwind_source *source,
						   struct unwind_state *state,
						   const struct unwind_rule *rule)
{
	__u64 base, pc, words = 0;
	enum unwind_outcome outcome = unwind_register(source, state, rule->base, &base);

	if (!outcome && rule->index)
		outcome = unwind_register(source, state, rule->index - 1u, &words);
	if (outcome)
		return outcome;

	__u64 cfa = base + rule->offset + words * ARCH_WORD;

	if (rule->kind == UNWIND_INDIRECT) {
		if (!unwind_read_stack(source, cfa, &cfa))
			return UNWIND_UNREADABLE_STACK;
		cfa += rule->addend;
	}
	if (rule->return_register != UNWIND_RETURN_BELOW_CFA)
		outcome = unwind_register(source, state, rule->return_register, &pc);
	else if (!unwind_read_stack(source, cfa - ARCH_WORD, &pc))
		outcome = UNWIND_UNREADABLE_STACK;
	if (outcome)
		return outcome;

	/* A slot counts from FP only where FP is the base, or is in hand in a prologue. */
	__u64 fp = rule->base == REGISTER_FP ? base : state->registers[REGISTER_FP];

	unwind_locate(rule->fp_slot, cfa, fp, &state->registers[REGISTER_FP], &state->fp_place);
	unwind_locate(rule->bx_slot, cfa, fp, &state->registers[REGISTER_BX], &state->bx_place);
	return unwind_enter(state, pc, cfa, false);
}

UNWIND_INLINE enum unwind_outcome unwind_by_signal(struct unwind_source *source,
						   struct unwind_state *state)
{
	__u64 context = state->registers[REGISTER_SP], pc, sp;

	if (!unwind_read_stack(source, context + ARCH_SIGNAL_PC, &pc) ||
	    !unwind_read_stack(source, context + ARCH_SIGNAL_SP, &sp))
		return UNWIND_UNREADABLE_STACK;
	state->registers[REGISTER_FP] = context + ARCH_SIGNAL_FP;
	state->registers[REGISTER_BX] = context + ARCH_SIGNAL_BX;
	state->fp_place = state->bx_place = UNWIND_ON_STACK;
	state->scratch_lost = true;
	return unwind_enter(state, pc, sp, true);
}

/* No frame is larger than a default stack. */
#define UNWIND_MAX_FRAME_BYTES (8 << 20)

UNWIND_INLINE enum unwind_outcome unwind_by_frame_pointer(struct unwind_source *source,
							  struct unwind_state *state)
{
	__u64 sp = state->registers[REGISTER_SP], fp, pc;

	/* The loader's entry stub has no FDE, but nothing else runs on an empty stack. */
	if (sp == state->entry_sp)
		return UNWIND_WHOLE;
	if (unwind_register(source, state, REGISTER_FP, &fp) || fp % ARCH_WORD ||
	    fp - sp > UNWIND_MAX_FRAME_BYTES)
		return UNWIND_BAD_FRAME_POINTER;
	if (!unwind_read_stack(source, fp + ARCH_WORD, &pc))
		return UNWIND_UNREADABLE_STACK;
	state->registers[REGISTER_FP] = fp;
	state->fp_place = UNWIND_ON_STACK;
	state->bx_place = UNWIND_LOST;
	state->scratch_lost = true;
	return unwind_enter(state, pc, fp + (__u64)2 * ARCH_WORD, false);
}

/* Moves @state to the caller, whose address the includer must then find in executable memory. */
UNWIND_INLINE enum unwind_outcome unwind_step(struct unwind_source *source,
					      struct unwind_state *state,
					      const struct unwind_rule *rule)
{
	__u64 pc, sp;

	switch (rule->kind) {
	case UNWIND_OFFSET:
	case UNWIND_INDIRECT:
		break;
	case UNWIND_CLONE:
		if (state->all_registers && !state->registers[REGISTER_AX])
			return UNWIND_WHOLE;
		break;
	case UNWIND_GO_SCHEDULE:
		state->registers[REGISTER_GOROUTINE] = 0;
		break;
	case UNWIND_GO_MORESTACK: {
		enum go_origin origin = go_find_origin(source, state, &pc, &sp);

		if (origin == GO_ORIGIN_THIS_STACK)
			break;
		if (origin != GO_ORIGIN_GOROUTINE)
			return origin == GO_ORIGIN_NONE ? UNWIND_WHOLE : UNWIND_UNREADABLE_STACK;
		state->fp_place = state->bx_place = UNWIND_LOST;
		state->scratch_lost = true;
		return unwind_enter(state, pc, sp, false);
	}
	case UNWIND_NO_INFO:
		return unwind_by_frame_pointer(source, state);
	case UNWIND_SIGNAL:
		return unwind_by_signal(source, state);
	case UNWIND_OUTERMOST:
		return UNWIND_WHOLE;
	default:
		return UNWIND_UNSUPPORTED_RULE;
	}
	return unwind_by_offset(source, state, rule);
}
