/*
 * Reads the entries of .eh_frame or .debug_frame, in file order. Their instructions are left to the
 * caller.
 */
#pragma once

#include "base/intern.h"
#include "elf/elf_reader.h"

/* A CIE: what FDEs have in common. */
struct cfi_common {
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
struct cfi_function {
	uint64_t address;
	uint64_t size;
	const struct cfi_common *common;
	struct cursor instructions;
};

struct cfi_reader {
	struct elf_reader reader;
	bool is_debug_frame;
	uint64_t position;
	uint64_t functions_left;
	struct intern commons;
	struct cfi_common current; /* Neighbours mostly share theirs. */
};

/* Each has no entries if the file has no such section. */
struct cfi_reader cfi_reader_open_eh_frame(const struct elf_file *elf);
struct cfi_reader cfi_reader_open_debug_frame(const struct elf_file *elf);
void cfi_reader_release(struct cfi_reader *entries);
/* Skips entries that are damaged, and stops where the next cannot be found. */
bool cfi_reader_next(struct cfi_reader *entries, struct cfi_function *out);
