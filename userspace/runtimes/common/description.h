/* The functions that one script frame stands for, as a helper sends them to the agent. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

enum {
	DESCRIPTION_MOST_FRAMES = 128,
	DESCRIPTION_MOST_BYTES = 48 << 10,
};

struct source_frame {
	const char *name; /* As shown, in UTF-8. Empty for a function whose name is not known. */
	const char *path; /* NULL or empty if it is not known. */
	uint32_t line;    /* The one that was running, or 0. */
};

/* Zeroed, it is empty. */
struct description {
	struct buffer bytes;
	uint32_t count;
};

/* Add the innermost first. Each but the last was inlined into the one that follows. */
void description_add(struct description *description, struct source_frame frame);
/* Adds a frame that is shown as "@function (file)", with the last component of @path. */
void description_add_in_file(struct description *description, const char *function,
			     const char *path, uint32_t line);
void description_release(struct description *description);

/* Reads one frame of a description's bytes. Its strings stay in place. */
bool description_next(struct cursor *in, struct source_frame *out);
