/* The descendants of a running process, as /proc lists them. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/array.h"

typedef ARRAY(pid_t) pid_list;

bool pid_list_has(const pid_list *list, pid_t pid);

/*
 * Visits each before its own children are listed, and leaves those out if @visit returns false.
 * A process that ends meanwhile is passed over.
 */
void process_tree_visit(pid_t root, bool (*visit)(void *context, pid_t pid), void *context);
