/* Recognises the few DWARF expressions that compilers, linkers and assembly authors write. */
#pragma once

#include "base/cursor.h"

enum expression_kind {
	EXPRESSION_OTHER,
	EXPRESSION_OFFSET,   /* base + offset */
	EXPRESSION_INDIRECT, /* *(base + offset + index * word) + addend */
	/* base + offset, and a word more from byte number `addend` of each PLT entry on. */
	EXPRESSION_PLT,
};

#define PLT_ENTRY_BYTES 16

struct expression {
	enum expression_kind kind;
	uint64_t base;
	int64_t offset;
	uint64_t addend;
	uint8_t index; /* As in struct unwind_rule. */
};

struct expression expression_recognise(struct cursor in);
