/* Folded stacks, as flame graph tools read and write them: `comm;root;...;leaf COUNT`. */
#pragma once

#include "formats/import.h"
#include "query/result.h"

struct error *folded_read(FILE *in, struct import *import);
/* One line for each distinct stack, in order of its fields. */
void folded_write(FILE *out, const struct query_result *result);
