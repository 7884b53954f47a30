#pragma once

#include "cli/render/timeline_extras.h"

/* Draws a line for each step, with a bar in which the heaviest groups each have a mark. */
void timeline_print_chart(const struct series *series, const struct grouping *grouping,
			  const struct timeline_extras *extras);
