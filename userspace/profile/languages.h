/* The table of languages: what readers and importers know of each runtime's frames. */
#pragma once

#include "profile/profile.h"

struct language {
	const char *name;      /* As people write it. */
	const char *image;     /* The path of its frames' image, which all processes share. */
	enum image_kind kind;  /* Of that image. */
	const char *extension; /* For IMAGE_SCRIPT: of its source files, with the dot. */
};

/* These return NULL if no language fits. */
const struct language *language_of_image(const char *path);
/* For a script function's name, such as "run (job.py)" or "run (job.py:12)". */
const struct language *language_of_function(const char *name);
