/* One HTML page that holds a result, and the code in page/ that explores it. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "query/result.h"

/* The step of the page's timeline for @window: a round length that gives at most 400 steps. */
int64_t flame_step(struct window window);
/*
 * Writes the page for @result, which was collected with @step_ms. With a @baseline, which may be
 * NULL, the page is differential. The caller checks @out for write errors.
 */
struct error *flame_write(FILE *out, const struct query_result *result, int64_t step_ms,
			  const struct query_result *baseline);
