/* Where rules come from. Each adds spans for the code that it knows about. */
#pragma once

#include "unwind/rows.h"

void rows_from_eh_frame(struct rows *rows);
void rows_from_go_table(struct rows *rows);

/* These two add only to what is uncovered. @file is the one with the code, or its debug file. */
void rows_from_debug_frame(struct rows *rows, const struct elf_file *file);
void rows_from_code(struct rows *rows);
