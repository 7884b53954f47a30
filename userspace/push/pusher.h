/* Reads a store from the cursor on, batch by batch, and has each delivered before the next. */
#pragma once

#include "push/http.h"
#include "push/progress.h"

struct push_options {
	const struct push_target *target;
	const char *store;
	struct http_options http;
	push_labels labels;
	int64_t interval_ms;
	int64_t max_age_ms;  /* 0 for as old as the target's server shows. */
	int64_t patience_ms; /* As in struct push_delivery. */
	bool follow;
};

/* Returns at the end of the store, unless following, or when @stop_fd becomes readable. */
struct error *push_run(const struct push_options *options, struct push_progress *progress,
		       int stop_fd);
