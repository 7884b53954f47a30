/* A sample as the sampler took it, before it has names. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "capture/side_stack.h"
#include "core/visit_records.h"

struct raw_sample {
	const struct sample_record *record;
	const __u64 *kernel;
	const struct user_frame *user;
	size_t user_count;
	enum unwind_outcome outcome;
	bool was_deferred;
	const struct side_stack *side;
	const struct visit *visit; /* NULL unless its event is RECORD_EVENT_WAIT. */
};

/* Points @out into the @size bytes at @record, if they are a whole sample. */
static inline bool raw_sample_view(const struct sample_record *record, size_t size,
				   struct raw_sample *out)
{
	if (size < sizeof(*record) || record->outcome >= UNWIND_OUTCOMES ||
	    record->event >= RECORD_EVENTS || record->kernel_count > MAX_KERNEL_FRAMES ||
	    record->user_count > MAX_USER_FRAMES ||
	    size != sizeof(*record) + record->kernel_count * sizeof(__u64) +
			    record->user_count * sizeof(struct user_frame))
		return false;
	*out = (struct raw_sample){ record, (const __u64 *)(record + 1),
				    .user_count = record->user_count, .outcome = record->outcome };
	out->user = (const struct user_frame *)(out->kernel + record->kernel_count);
	return true;
}
