/* Finds samples that two stores both hold, as a store and a slice or a copy of it do. */
#pragma once

#include "query/query.h"

/* Fails, naming both, if two of the stores share a sample in the window, whatever the filters. */
struct error *duplicates_refuse(const struct query *query);
