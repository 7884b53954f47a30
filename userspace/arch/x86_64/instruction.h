/* As much of an x86-64 instruction as it takes to follow control and the stack pointer. */
#pragma once

#include "arch.h"
#include "base/cursor.h"

enum instruction_kind {
	INSTRUCTION_PLAIN,
	INSTRUCTION_PADDING,
	INSTRUCTION_CALL,
	INSTRUCTION_BRANCH,
	INSTRUCTION_JUMP,
	INSTRUCTION_RETURN,
	INSTRUCTION_TRAP,
	INSTRUCTION_TAKE_ADDRESS,
	INSTRUCTION_PUSH,
	INSTRUCTION_POP,
	INSTRUCTION_ADD_TO_SP,
	INSTRUCTION_SET_SP, /* To a value that the instruction alone does not tell. */
	INSTRUCTION_SP_TO_FP,
	INSTRUCTION_CLEAR_FP,
	INSTRUCTION_LEAVE,
	INSTRUCTION_KINDS,
};

struct instruction {
	enum instruction_kind kind;
	uint8_t size;
	bool moves_fp, moves_bx; /* It pushes or pops that register. */
	int64_t constant;
	uint64_t target; /* Of a direct call, branch or jump. Else 0. */
	uint64_t memory; /* The address of an operand that counts from the instruction. Else 0. */
};

/* False if the bytes of @in, which lie at @address, are no instruction that programs use. */
bool instruction_decode(struct cursor in, uint64_t address, struct instruction *out);
