/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Copies of a process's memory for the agent, which never stores them. */
#pragma once

#include "core/state.h"

struct page_copy {
	struct scratch *scratch;
	__u64 start, end;
	__u32 use;
};

/* A page that is not in memory is not sent. */
static long copy_page(__u32 index, struct page_copy *copy)
{
	struct scratch *scratch = copy->scratch;
	__u64 address = (copy->start & -(__u64)ARCH_PAGE_SIZE) + (__u64)index * ARCH_PAGE_SIZE;
	struct page_record *page =
		address < copy->end ? bpf_ringbuf_reserve(&ring, sizeof(*page), 0) : NULL;

	if (!page)
		return 1;
	if (!walk_read(&scratch->walk, address, page->words, sizeof(page->words))) {
		bpf_ringbuf_discard(page, BPF_RB_NO_WAKEUP);
		return 0;
	}
	page->head = attachment_for(scratch, RECORD_PAGE);
	page->use = copy->use;
	page->address = address;
	page->start = copy->start;
	page->end = copy->end;
	bpf_ringbuf_submit(page, BPF_RB_NO_WAKEUP);
	return 0;
}

__noinline int send_pages(struct scratch *scratch, __u32 use, __u64 start, __u64 end)
{
	struct page_copy copy = { .scratch = scratch, .start = start, .end = end, .use = use };

	if (scratch)
		bpf_loop(MAX_COPIED_PAGES, copy_page, &copy, 0);
	return 0;
}
