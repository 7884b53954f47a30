/*
 * A file's unwind table: an array of 32-bit words that holds no pointer.
 *
 *   header   struct unwind_header
 *   index    for each page of the file from first_page, and one more, the position of its first row
 *   rules    those too rare or too large to be written into a row: struct unwind_rule
 *   rows     sorted by file offset. Each holds until the next, across pages
 *
 * Positions count words from the start of the table. The very first row is at the start of the
 * first page. A row is its offset within its page, above a rule code.
 *
 * At real sampling rates the cost of a look-up is its cold cache lines. This one touches two: a
 * word of the index, then a page's worth of rows, which nearly always spell their rule out.
 */
#pragma once

#include <linux/types.h>

#include "arch.h"

#define UNWIND_PAGE_SHIFT 10
#define UNWIND_CODE_BITS (32 - UNWIND_PAGE_SHIFT)
#define UNWIND_CODE_MASK ((1u << UNWIND_CODE_BITS) - 1)
#define UNWIND_MAX_RULES 16384

struct unwind_header {
	__u32 first_page;
	__u32 page_count;
};

/* CFA, the canonical frame address, is the caller's stack pointer. */
enum unwind_kind {
	UNWIND_NO_INFO, /* No FDE covers the address: try the frame pointer. */
	UNWIND_OUTERMOST,
	UNWIND_UNSUPPORTED,
	UNWIND_SIGNAL,   /* The trampoline that a signal handler returns to. */
	UNWIND_OFFSET,   /* CFA = base + offset */
	UNWIND_INDIRECT, /* CFA = *(base + offset + index * word) + addend */
	/* Just after clone's system call: outermost in the child, UNWIND_OFFSET in the parent. */
	UNWIND_CLONE,
	/* Go's morestack: UNWIND_OFFSET until it has left the goroutine's stack. */
	UNWIND_GO_MORESTACK,
	/* UNWIND_OFFSET, in the function under which a thread takes up another goroutine. */
	UNWIND_GO_SCHEDULE,
};

/* Values of unwind_rule.fp_slot and bx_slot other than a count of words below the CFA. */
#define UNWIND_SLOT_SAME 0
#define UNWIND_SLOT_UNKNOWN 0xffff
/* Plus a count of words below the callee's own frame pointer, as in a realigned frame. */
#define UNWIND_SLOT_FROM_FP 0x8000

/* Values of unwind_rule.return_register other than a register. */
#define UNWIND_RETURN_BELOW_CFA REGISTER_PC

/* Only the innermost frame knows R12 to R15. */
struct unwind_rule {
	__u8 kind;
	__u8 base;
	__u8 return_register;
	__u8 index;    /* A register's number plus one, or 0 for none. */
	__u16 fp_slot; /* Where the caller's register is saved. */
	__u16 bx_slot;
	__s32 offset;
	__s32 addend;
};

#define UNWIND_HEADER_WORDS (sizeof(struct unwind_header) / 4)
#define UNWIND_RULE_WORDS (sizeof(struct unwind_rule) / 4)

_Static_assert(sizeof(struct unwind_rule) == 16, "rules are read word by word");

/*
 * A code with UNWIND_CODE_INLINE spells out an UNWIND_OFFSET rule that returns below the CFA:
 * bit 20 is set if the base is FP and not SP, bits 16 to 19 are fp_slot, bits 12 to 15 are bx_slot,
 * and the rest is the offset in words. Any other code is the number of one of the table's rules.
 */
#define UNWIND_CODE_INLINE (1u << 21)
#define UNWIND_CODE_FROM_FP (1u << 20)
#define UNWIND_CODE_FP_SHIFT 16
#define UNWIND_CODE_BX_SHIFT 12
#define UNWIND_CODE_SLOT_MASK 0xfu
#define UNWIND_CODE_OFFSET_MASK 0xfffu
