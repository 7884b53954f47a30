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

#include "arch_frame.h"

#define UNWIND_PAGE_SHIFT 10
#define UNWIND_CODE_BITS (32 - UNWIND_PAGE_SHIFT)
#define UNWIND_CODE_MASK ((1u << UNWIND_CODE_BITS) - 1)
/* With this bit, the rest of a code is a packed rule. Else it numbers one of the table's rules. */
#define UNWIND_CODE_INLINE (1u << UNWIND_PACKED_BITS)
#define UNWIND_MAX_RULES 16384

struct unwind_header {
	__u32 first_page;
	__u32 page_count;
};

#define UNWIND_HEADER_WORDS (sizeof(struct unwind_header) / 4)
#define UNWIND_RULE_WORDS (sizeof(struct unwind_rule) / 4)

_Static_assert(sizeof(struct unwind_rule) == 16, "rules are read word by word");
_Static_assert(UNWIND_PACKED_BITS < UNWIND_CODE_BITS, "a row has room for a packed rule");
