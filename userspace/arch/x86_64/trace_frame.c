/* What x86-64's instructions do to a frame. */
#include "arch/hooks.h"
#include "arch/x86_64/instruction.h"

#define MAX_DEPTH (1 << 24)

/* In the order of ARCH_FOLLOWED_REGISTERS. */
enum {
	SLOT_FP,
	SLOT_BX,
};

static void push(struct traced_frame *frame, const struct instruction *instruction)
{
	int32_t slot = frame->depth / ARCH_WORD + 2;

	frame->depth += ARCH_WORD;
	if (instruction->moves_fp && !frame->slots[SLOT_FP] && slot <= UINT8_MAX)
		frame->slots[SLOT_FP] = slot;
	if (instruction->moves_bx && !frame->slots[SLOT_BX] && slot <= UINT8_MAX)
		frame->slots[SLOT_BX] = slot;
}

static void release(struct traced_frame *frame, int64_t bytes)
{
	frame->depth = bytes < -MAX_DEPTH ? MAX_DEPTH : (int32_t)(frame->depth - bytes);
	for (size_t i = 0; i < ARCH_FOLLOWED_COUNT; i++) {
		if (frame->slots[i] > frame->depth / ARCH_WORD + 1)
			frame->slots[i] = UNWIND_SLOT_SAME;
	}
}

/* False if the frame can no longer be told. */
static bool change_depth(struct traced_frame *frame, const struct instruction *instruction)
{
	switch (instruction->kind) {
	case INSTRUCTION_PUSH:
		push(frame, instruction);
		break;
	case INSTRUCTION_POP:
		release(frame, ARCH_WORD);
		break;
	case INSTRUCTION_ADD_TO_SP:
		release(frame, instruction->constant);
		break;
	case INSTRUCTION_SP_TO_FP:
		if (frame->depth == ARCH_WORD && frame->slots[SLOT_FP])
			frame->mode = MODE_FRAME_POINTER;
		break;
	case INSTRUCTION_CLEAR_FP:
		/* Clearing it without having saved it is how the ABI marks a thread's entry. */
		if (!frame->depth)
			frame->mode = MODE_OUTERMOST;
		break;
	case INSTRUCTION_SET_SP:
	case INSTRUCTION_LEAVE:
		return false;
	default:
		break;
	}
	return frame->depth < MAX_DEPTH;
}

static bool change_frame(struct traced_frame *frame, const struct instruction *instruction)
{
	if (frame->mode == MODE_DEPTH)
		return change_depth(frame, instruction);
	if (frame->mode == MODE_FRAME_POINTER &&
	    (instruction->kind == INSTRUCTION_LEAVE ||
	     (instruction->kind == INSTRUCTION_POP && instruction->moves_fp)))
		*frame = (struct traced_frame){ .mode = MODE_DEPTH };
	return true;
}

bool arch_trace(struct cursor code, uint64_t address, struct traced_frame *frame,
		struct traced_instruction *out)
{
	static const enum instruction_flow flows[INSTRUCTION_KINDS] = {
		[INSTRUCTION_CALL] = FLOW_CALL, [INSTRUCTION_BRANCH] = FLOW_BRANCH,
		[INSTRUCTION_JUMP] = FLOW_JUMP, [INSTRUCTION_RETURN] = FLOW_RETURN,
		[INSTRUCTION_TRAP] = FLOW_END,  [INSTRUCTION_TAKE_ADDRESS] = FLOW_TAKE_ADDRESS,
	};
	struct instruction instruction;

	if (!instruction_decode(code, address, &instruction))
		return false;
	out->flow = change_frame(frame, &instruction) ? flows[instruction.kind] : FLOW_END;
	out->size = instruction.size;
	out->target = out->flow == FLOW_TAKE_ADDRESS ? instruction.memory : instruction.target;
	return true;
}

struct unwind_rule arch_rule_from_trace(const struct traced_frame *frame)
{
	if (frame->mode == MODE_OUTERMOST)
		return rule_of_kind(UNWIND_OUTERMOST);

	struct unwind_rule rule = rule_at_depth(frame->depth);

	rule.fp_slot = frame->slots[SLOT_FP];
	rule.bx_slot = frame->slots[SLOT_BX];
	return frame->mode == MODE_FRAME_POINTER ? rule_of_frame_pointer() : rule;
}
