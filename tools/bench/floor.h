#pragma once

#include <linux/types.h>

/* The kernel's default limit, perf_event_max_stack. */
#define FLOOR_FRAMES 127

struct floor_state {
	__u64 samples, user_frames;
	__u64 kernel[FLOOR_FRAMES], user[FLOOR_FRAMES];
};
