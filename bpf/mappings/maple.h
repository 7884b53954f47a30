/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Finds the mapping that holds an address, by walking the process's maple tree.
 *
 * bpf_find_vma() works only once in a sample, so the walk is our own. It takes no lock and may
 * meet nodes in flux, so its answer counts only if the mapping itself confirms it. The layout below
 * is internal to the kernel: the agent checks the walk against bpf_find_vma() before it records.
 */
#pragma once

#include "core/state.h"

#define MAPLE_MAX_HEIGHT 8
#define MAPLE_NODE_MASK 0xffull

/* A pointer to a node has its type in bits 3 to 6. */
enum maple_kind {
	MAPLE_LEAF = 1,
	MAPLE_RANGE,
	MAPLE_ALLOCATION_RANGE,
};

/* A node is a parent pointer, then each slot's last address but the last one's, then the slots. */
#define MAPLE_RANGE_PIVOTS 15
#define MAPLE_ALLOCATION_PIVOTS 9

/* Moves to the slot that covers @address. Returns the type of the node that it left, or 0. */
__noinline int maple_descend(struct maple_walk *walk, __u64 address)
{
	if (!walk)
		return 0;

	int kind = (int)(walk->entry >> 3 & 0xf);
	__u64 pivots =
		kind == MAPLE_ALLOCATION_RANGE ? MAPLE_ALLOCATION_PIVOTS : MAPLE_RANGE_PIVOTS;
	__u64 slot = 0;

	if (kind < MAPLE_LEAF || kind > MAPLE_ALLOCATION_RANGE ||
	    bpf_probe_read_kernel(walk->node, sizeof(walk->node),
				  (void *)(walk->entry & ~MAPLE_NODE_MASK)))
		return 0;
	for (; slot < pivots; slot++) {
		__u64 pivot = walk->node[1 + slot];

		if (slot && !pivot)
			break;
		if (pivot >= address) {
			walk->last = pivot;
			break;
		}
		walk->first = pivot + 1;
	}
	walk->entry = walk->node[opaque(1 + pivots + slot) % 32];
	return kind;
}

/* Returns whether a mapping holds @address. It is then @walk's entry. */
__noinline int maple_search(struct maple_walk *walk, __u64 mm_address, __u64 address)
{
	struct mm_struct *mm = (void *)mm_address;

	if (!walk)
		return false;
	walk->entry = (__u64)BPF_CORE_READ(mm, mm_mt.ma_root);
	walk->first = 0;
	walk->last = ~0ull - 1;
	for (int level = 0; level < MAPLE_MAX_HEIGHT; level++) {
		int kind = maple_descend(walk, address);

		if (!kind)
			break;
		if (kind != MAPLE_LEAF)
			continue;

		struct vm_area_struct *area = (void *)walk->entry;

		if (!area)
			return false;
		walk->first = BPF_CORE_READ(area, vm_start);
		walk->last = BPF_CORE_READ(area, vm_end) - 1;
		if (address >= walk->first && address <= walk->last &&
		    BPF_CORE_READ(area, vm_mm) == mm)
			return true;
		break;
	}
	walk->first = walk->last = address;
	return false;
}

/* Returns NULL if there is none. @walk then says how far the gap reaches, if that is known. */
static __always_inline struct vm_area_struct *maple_find(struct maple_walk *walk,
							 struct mm_struct *mm, __u64 address)
{
	return maple_search(walk, (__u64)mm, address) ? (void *)walk->entry : NULL;
}
