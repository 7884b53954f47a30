/* Where rules come from. Each adds spans for the code that it knows about. */
#pragma once

#include "unwind/rows.h"

void rows_from_eh_frame(struct rows *rows);
