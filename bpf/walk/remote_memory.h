/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Reads a visited thread's memory, as far as it is resident. It never causes a page fault.
 *
 * The kernel's helper for another process's memory takes the process's
 * lock on its mappings and faults pages in, so any user could stall it for good; and on Linux 6.1 a
 * global function cannot be given the task that it needs. So we follow the process's page tables,
 * without a lock. A copy counts only if its page is still mapped afterwards. The agent checks this
 * on its own memory before it records.
 */
#pragma once

#include "core/state.h"
#include "core/visit_records.h"
#include "page_tables.h"

struct remote_memory remote_memory;

static __always_inline __u64 kernel_word(__u64 address)
{
	__u64 word;

	/* It leaves 0 if it fails. */
	bpf_probe_read_kernel(&word, sizeof(word), (void *)address);
	return word;
}

/* Sets @memory's last page to the one that holds @address. Returns whether there is one. */
static __always_inline bool remote_find_page(struct remote_memory *memory, __u64 address)
{
	const struct direct_map *map = &memory->direct_map;
	__u64 table = memory->page_table;

	memory->page = 0;
	if (!map->base || !table || !arch_is_user_address(address, map->levels))
		return false;
		/* As a loop, it is laid out in a way that Linux 6.1 refuses. */
#pragma unroll
	for (__u64 step = 0; step < ARCH_MOST_TABLE_LEVELS; step++) {
		__u64 level = map->levels - step, within = (1ull << arch_level_shift(level)) - 1;

		memory->entry_address = table + arch_entry_index(address, level) * sizeof(__u64);
		memory->entry = kernel_word(memory->entry_address);

		__u64 target = arch_entry_target(memory->entry, level);

		if (!target || target >= map->end)
			return false;
		table = map->base + target;
		if (arch_entry_is_page(memory->entry, level)) {
			memory->page = address & -(__u64)ARCH_PAGE_SIZE;
			memory->page_bytes =
				map->base + (target & ~within) + (memory->page & within);
			return true;
		}
	}
	return false;
}

/* Copies the @size bytes at @address, which lie in one page, to @at bytes into @memory's own. */
static __always_inline bool remote_copy(struct remote_memory *memory, __u64 address, __u64 size,
					__u64 at)
{
	__u64 page = address & -(__u64)ARCH_PAGE_SIZE;

	if (!page || (memory->page != page && !remote_find_page(memory, address)))
		return false;
	size = opaque(size);
	at = opaque(at);
	if (size <= ARCH_PAGE_SIZE && at <= ARCH_PAGE_SIZE &&
	    !bpf_probe_read_kernel(memory->bytes + at, size,
				   (void *)(memory->page_bytes + (address - page))) &&
	    arch_entry_target(kernel_word(memory->entry_address), 1) ==
		    arch_entry_target(memory->entry, 1))
		return true;
	memory->page = 0;
	return false;
}

__noinline int remote_fetch(__u64 address, __u64 size)
{
	struct remote_memory *memory = &remote_memory;
	__u64 in_page = ARCH_PAGE_SIZE - address % ARCH_PAGE_SIZE;
	__u64 first = size < in_page ? size : in_page;

	memory->fetched = 0;
	if (size <= ARCH_PAGE_SIZE && remote_copy(memory, address, first, 0) &&
	    (first == size || remote_copy(memory, address + first, size - first, first)))
		memory->fetched = (__u64)memory->bytes;
	return 0;
}

static __always_inline void remote_memory_begin(struct task_struct *task)
{
	remote_memory.page_table = (__u64)BPF_CORE_READ(task, mm, pgd);
	remote_memory.page = 0;
}

/* It has no branch, which the verifier would follow at each use. A read from 0 zeroes @out. */
UNWIND_INLINE bool walk_read(struct walk *walk, __u64 address, void *out, __u32 size)
{
	remote_fetch(address, size);
	return !bpf_probe_read_kernel(out, size, (void *)remote_memory.fetched);
}
