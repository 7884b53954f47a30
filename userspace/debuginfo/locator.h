/* Finds debug files by build id. */
#pragma once

#include "debuginfo/resolver.h"

struct locator;

struct locator *locator_create(const struct debuginfo_options *options);
void locator_destroy(struct locator *locator);

/*
 * Opens a file with @build_id that has DWARF or, failing that, symbols. Returns -1 if there is
 * none. @path is where the program was when it was recorded.
 */
int locator_open(struct locator *locator, const char *build_id, const char *path);
