/* What the JSON of the reading commands shares. Each function returns a new reference. */
#pragma once

#include <jansson.h>

#include "formats/shown.h"
#include "query/grouping.h"
#include "query/result.h"

json_t *json_of_time(int64_t moment);
/* null where cores have no meaning. */
json_t *json_of_cores(const struct query_summary *summary, uint64_t weight);
/* Sets "seconds" or "bytes", after @prefix, if the event of @stream has such a field. */
void json_set_amount(json_t *object, const char *prefix, const struct stream *stream,
		     uint64_t weight);
/* An object with the window, the sample count and the quality. */
json_t *json_of_summary(const struct query_summary *summary);
/* An object with a field for each key, and then the fields of @more, which it takes. */
json_t *json_of_group(const struct grouping *grouping, struct group group, json_t *more);
/*
 * As json_print() with a last field "rows", whose @count items are made and written one at a time.
 * @document must have a field already.
 */
void json_print_with_rows(json_t *document, size_t count,
			  json_t *(*row_at)(const void *context, size_t index),
			  const void *context);
/* Takes @document, and writes it to stdout as one line. */
void json_print(json_t *document);
