/* Where rules come from. Each adds spans for the code that it knows about. */
#pragma once

#include "unwind/rows.h"

void rows_from_eh_frame(struct rows *rows);
void rows_from_go_table(struct rows *rows);
/* For code that the others left uncovered, so it comes last. */
void rows_from_code(struct rows *rows);
