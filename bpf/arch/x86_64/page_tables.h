/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The page tables of x86-64, as arch/x86/include/asm/pgtable_types.h has Linux use them. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>

#include "arch.h"
#include "arch_paging.h"

#define PAGE_TABLE_BITS 9
#define PAGE_IS_PRESENT 0x1
#define PAGE_IS_USERS 0x4
#define PAGE_IS_HUGE 0x80
/* Where it is not present: NUMA balancing has hidden the page, and its address is inverted. */
#define PAGE_IS_HIDDEN 0x100
/* The kernel has no ordinary page for it, as with a device's memory. */
#define PAGE_IS_SPECIAL 0x200
#define PAGE_ADDRESS_MASK 0x000ffffffffff000ull

/* The lowest bit of an address that the table at @level looks at. The last table is level 1. */
static __always_inline __u64 arch_level_shift(__u64 level)
{
	return ARCH_PAGE_SHIFT + PAGE_TABLE_BITS * (level - 1);
}

/* The upper half of the top table is the kernel's. */
static __always_inline bool arch_is_user_address(__u64 address, __u64 levels)
{
	return !(address >> (arch_level_shift(levels) + PAGE_TABLE_BITS - 1));
}

static __always_inline __u64 arch_entry_index(__u64 address, __u64 level)
{
	return address >> arch_level_shift(level) & ((1 << PAGE_TABLE_BITS) - 1);
}

static __always_inline bool arch_entry_is_page(__u64 entry, __u64 level)
{
	return level == 1 || entry & PAGE_IS_HUGE;
}

/* The physical address of the table or the page that @entry leads to, or 0 if it has none for us.
 */
static __always_inline __u64 arch_entry_target(__u64 entry, __u64 level)
{
	if (arch_entry_is_page(entry, level) && entry & PAGE_IS_SPECIAL)
		return 0;
	if (entry & PAGE_IS_PRESENT)
		return entry & PAGE_IS_USERS ? entry & PAGE_ADDRESS_MASK : 0;
	return entry & PAGE_IS_HIDDEN && arch_entry_is_page(entry, level)
		       ? ~entry & PAGE_ADDRESS_MASK
		       : 0;
}
