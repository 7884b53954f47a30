/* The options of every reading command: stores, window, filters and debug files. */
#pragma once

#include <argp.h>

#include "base/error.h"
#include "query/result.h"

struct selection;

/* A child parser whose input is a struct selection. */
extern const struct argp selection_argp;

struct selection *selection_create(void);
void selection_destroy(struct selection *selection);
DEFINE_RELEASE(selection, selection_destroy)

/* With no time option, take all that the stores hold and not their newest hour. */
void selection_default_to_everything(struct selection *selection);
/* Runs the query, with progress on a terminal. The caller releases @out. */
struct error *selection_collect(struct selection *selection, struct query_detail detail,
				struct query_result *out);
