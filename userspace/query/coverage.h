/* The time during which at least one store was being recorded. */
#pragma once

#include "base/array.h"
#include "store/reader.h"

/* Zeroed is empty. Emptied by array_release(). */
typedef ARRAY(struct window) coverage_list;

void coverage_add(coverage_list *coverage, struct window stretch);
/* Sorts the stretches and joins those that touch. Returns their whole length. */
int64_t coverage_merge(coverage_list *coverage);
/* What two windows share; empty, with its end not after its start, if nothing. */
struct window window_overlap(struct window left, struct window right);
