/* Reads the entries of .eh_frame, in file order. Their instructions are left to the caller. */
#pragma once

#include "base/intern.h"
#include "elf/elf_reader.h"

/* A CIE: what FDEs have in common. */
struct eh_common {
	uint64_t position;
	uint64_t code_factor;
	int64_t data_factor;
	uint64_t return_column;
	uint8_t address_encoding;
	bool has_augmentation;
	bool is_signal;
	uint8_t instruction_size;
	uint8_t instructions[64];
};

/* An FDE. It holds until the next is read. */
struct eh_function {
	uint64_t address;
	uint64_t size;
	const struct eh_common *common;
	struct cursor instructions;
};

struct eh_frame {
	struct elf_reader reader;
	uint64_t position;
	uint64_t functions_left;
	struct intern commons;
	struct eh_common current; /* Neighbours mostly share theirs. */
};

/* It has no entries if the file has no .eh_frame. */
struct eh_frame eh_frame_open(const struct elf_file *elf);
void eh_frame_release(struct eh_frame *frame);
/* Skips entries that are damaged, and stops where the next cannot be found. */
bool eh_frame_next(struct eh_frame *frame, struct eh_function *out);
