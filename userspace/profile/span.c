#include "profile/span.h"

const char *reason_name(enum wait_reason reason)
{
	static const char *const names[WAIT_REASONS] = {
		[REASON_RUNNING] = "running",     [REASON_RUNNABLE] = "runnable",
		[REASON_THROTTLED] = "throttled", [REASON_LOCK] = "lock",
		[REASON_DISK] = "disk",           [REASON_NETWORK] = "network",
		[REASON_PIPE] = "pipe",           [REASON_POLL] = "poll",
		[REASON_SLEEP] = "sleep",         [REASON_CHILD] = "child",
		[REASON_MEMORY] = "memory",       [REASON_STOPPED] = "stopped",
		[REASON_OTHER] = "other",
	};

	return names[reason];
}
