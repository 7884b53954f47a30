#include "capture/attachments.h"

#include <string.h>
#include <sys/param.h>

static bool add_page(struct attachments *attachments, const struct page_record *page)
{
	uint64_t from = MAX(page->address, page->start);
	uint64_t to = MIN(page->address + sizeof(page->words), page->end);

	if (page->use >= PAGE_USES)
		return false;
	if (from >= to)
		return true;

	struct memory_copy *copy = &attachments->copies[page->use];
	uint64_t filled = page->start + copy->content.size;

	if (from < filled || to - page->start > (uint64_t)MAX_COPIED_PAGES * ARCH_PAGE_SIZE)
		return false;
	copy->address = page->start;
	if (from > filled)
		memset(buffer_extend(&copy->content, from - filled), 0, from - filled);
	buffer_append(&copy->content, (const char *)page->words + (from - page->address),
		      to - from);
	return true;
}

bool attachments_add(struct attachments *attachments, const struct attachment *head, size_t size)
{
	if (attachments->time_ns != head->time_ns) {
		attachments_release(attachments);
		attachments->time_ns = head->time_ns;
	}
	if (head->kind == RECORD_PAGE && size == sizeof(struct page_record))
		return add_page(attachments, (const struct page_record *)head);
	if (head->kind == RECORD_SIDE_STACK)
		return side_stack_read(&attachments->side, (const struct side_record *)head, size);
	if (head->kind == RECORD_VISIT && size == sizeof(struct visit_record)) {
		attachments->visit = ((const struct visit_record *)head)->visit;
		if (attachments->visit.has_woken)
			side_stack_release(&attachments->side);
		return attachments->visit.state < VISIT_STATES;
	}
	if (head->kind == RECORD_MAPPING && size == sizeof(struct mapping_record)) {
		array_push(&attachments->mappings, ((const struct mapping_record *)head)->mapping);
		return true;
	}
	if (head->kind == RECORD_RESUME && size == sizeof(struct resume_record)) {
		const struct resume_record *record = (const struct resume_record *)head;

		attachments->state = record->state;
		attachments->stops_at_jit_code = record->stops_at_jit_code;
		attachments->has_state = true;
		return true;
	}
	return false;
}

size_t attachments_memory(const struct attachments *attachments)
{
	size_t bytes = attachments->mappings.capacity * sizeof(struct code_mapping);

	for (int use = 0; use < PAGE_USES; use++)
		bytes += attachments->copies[use].content.capacity;
	return bytes + side_stack_memory(&attachments->side);
}

void attachments_release(struct attachments *attachments)
{
	for (int use = 0; use < PAGE_USES; use++)
		buffer_release(&attachments->copies[use].content);
	array_release(&attachments->mappings);
	side_stack_release(&attachments->side);
	*attachments = (struct attachments){ 0 };
}
