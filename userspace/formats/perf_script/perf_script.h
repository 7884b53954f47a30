/* The text that `perf script` prints: a line for each sample, then one for each of its frames. */
#pragma once

#include "formats/import.h"
#include "query/result.h"

struct error *perf_script_read(FILE *in, struct import *import);
/* @result must keep each sample apart, with offsets. */
void perf_script_write(FILE *out, const struct query_result *result);
