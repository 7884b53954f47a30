/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Copies of a process's memory for the agent, which never stores them.
 *
 * A walk that meets a file with no table yet is not lost. Its registers, the rest of its stack, and
 * the code mappings that the stack points into go to the agent, which finishes the walk once it has
 * built the table. The process may have exited by then.
 */
#pragma once

#include "mappings/ranges.h"

/* Bounds the time that one sample spends with interrupts off. */
#define MAX_LOOK_UPS 384
#define LOWEST_MAPPING 0x1000
#define HIGHEST_MAPPING (1ull << 56)

struct page_copy {
	struct scratch *scratch;
	struct page_record *page;
	__u64 start, end;
	__u32 use;
};

static __always_inline void send_mapping(struct scratch *scratch, const struct range *range)
{
	struct mapping_record record = { attachment_for(scratch, RECORD_MAPPING), range->mapping };

	bpf_ringbuf_output(&ring, &record, sizeof(record), BPF_RB_NO_WAKEUP);
}

/* Sends the mapping that @word points into, if it is code. */
static __always_inline void send_mapping_of(struct scratch *scratch, __u64 word)
{
	if (range_recall(scratch, word))
		return;
	range_look_up(scratch, word);

	struct range *range = range_current(scratch);

	if (range->is_code)
		send_mapping(scratch, range);
}

static long scan_word(__u32 index, struct page_copy *copy)
{
	__u64 slot = opaque(index) % (ARCH_PAGE_SIZE / ARCH_WORD);
	__u64 word = copy->page->words[slot];

	if (word > LOWEST_MAPPING && word < HIGHEST_MAPPING &&
	    copy->page->address + slot * ARCH_WORD - copy->start < copy->end - copy->start)
		send_mapping_of(copy->scratch, word - 1);
	return copy->scratch->look_ups >= MAX_LOOK_UPS;
}

/* Returns whether the page was sent. One that is not in memory is not. */
__noinline int send_page(struct scratch *scratch, __u32 use, __u64 address, __u64 start, __u64 end)
{
	if (!scratch)
		return false;

	struct page_record *page = bpf_ringbuf_reserve(&ring, sizeof(*page), 0);

	if (!page)
		return false;
	if (bpf_probe_read_user(page->words, sizeof(page->words), (void *)address)) {
		bpf_ringbuf_discard(page, BPF_RB_NO_WAKEUP);
		return false;
	}
	page->head = attachment_for(scratch, RECORD_PAGE);
	page->use = use;
	page->address = address;
	page->start = start;
	page->end = end;
	if (use == PAGE_STACK)
		bpf_loop(ARCH_PAGE_SIZE / ARCH_WORD, scan_word,
			 &(struct page_copy){ scratch, page, start, end }, 0);
	bpf_ringbuf_submit(page, BPF_RB_NO_WAKEUP);
	return true;
}

static long copy_page(__u32 index, struct page_copy *copy)
{
	__u64 address = (copy->start & -(__u64)ARCH_PAGE_SIZE) + (__u64)index * ARCH_PAGE_SIZE;

	if (address >= copy->end || copy->scratch->look_ups >= MAX_LOOK_UPS)
		return 1;
	send_page(copy->scratch, copy->use, address, copy->start, copy->end);
	return 0;
}

static __always_inline void send_pages(struct scratch *scratch, __u32 use, __u64 start, __u64 end)
{
	bpf_loop(MAX_COPIED_PAGES, copy_page, &(struct page_copy){ scratch, NULL, start, end, use },
		 0);
}

/* Hands the rest of the walk to the agent. Returns whether it could. */
__noinline int defer_walk(struct scratch *scratch)
{
	if (!scratch || !ring_has_room_for_copies())
		return false;

	struct resume_record *record = bpf_ringbuf_reserve(&ring, sizeof(*record), 0);

	if (!record)
		return false;
	record->head = attachment_for(scratch, RECORD_RESUME);
	record->state = scratch->unwind;
	bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);

	__u64 sp = scratch->unwind.registers[REGISTER_SP], entry_sp = scratch->unwind.entry_sp;

	ranges_forget(scratch);
	scratch->look_ups = 0;
	send_mapping_of(scratch, unwind_address(&scratch->unwind));

	__u64 end = range_find(scratch, sp)->mapping.end;

	/* Above the first frame are the arguments and the environment. */
	if (entry_sp >= sp && entry_sp < end)
		end = entry_sp;
	send_pages(scratch, PAGE_STACK, sp - ARCH_RED_ZONE, end);
	return true;
}
