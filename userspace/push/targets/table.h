/* The kinds of server that push can send to. */
#pragma once

#include "push/push_target.h"

/* The first is the default. */
extern const struct push_target *const push_targets[];
extern const size_t push_target_count;

/* Returns NULL if no target has that name. */
const struct push_target *push_target_find(const char *name);
