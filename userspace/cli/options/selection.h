/* The options of every reading command: stores, window, filters and debug files. */
#pragma once

#include <argp.h>

#include "base/error.h"
#include "cli/options/window_options.h"
#include "query/keys.h"
#include "query/query.h"

struct selection;

/* A child parser whose input is a struct selection. */
extern const struct argp selection_argp;

struct selection *selection_create(void);
void selection_destroy(struct selection *selection);
DEFINE_RELEASE(selection, selection_destroy)

/* With no time option, take all that the stores hold and not their newest hour. */
void selection_default_to_everything(struct selection *selection);
/* Adds the companions of @keys, and has source lines looked up if they call for them. */
void selection_prepare_keys(struct selection *selection, struct keys *keys);
/* Whether --store was given. Ask before opening. */
bool selection_names_stores(const struct selection *selection);
/* Adds the given options to *@command, but for the times, --event, --comm and --reason. */
void selection_repeat_options(const struct selection *selection, char **command);
/* The time options, which the caller may change. */
struct window_options *selection_times(struct selection *selection);
/*
 * Opens the stores and settles the window as of now. The caller releases @out, also on failure,
 * and before the selection is destroyed.
 */
struct error *selection_open(struct selection *selection, struct query *out);

typedef ARRAY(const char *) path_list;

/* Likewise for other stores, unless @stores is empty, and other times, as of @now_ms. */
struct error *selection_open_other(struct selection *selection, const path_list *stores,
				   const struct window_options *times, int64_t now_ms,
				   struct query *out);
/* Completes what that began, once the window is final: chooses the event, and checks the stores. */
struct error *selection_settle(const struct selection *selection, struct query *query);
