/* Adds what debug files know to frames that were stored long before. */
#pragma once

#include "profile/resolver.h"

struct debuginfo_options {
	/* Each is a .build-id tree, or holds loose files. They must outlive the resolver. */
	const char *const *directories;
	size_t directory_count;
	bool inlined;
	bool lines;
};

/*
 * It always names unnamed functions where it can, and looks for a debug file only once a frame
 * needs one. What keeps it from using a file is a note on stderr, never an error.
 */
struct resolver *debuginfo_resolver_create(const struct debuginfo_options *options);
