#include "runtimes/common/description.h"

#include "base/memory.h"
#include "base/scope.h"

void description_add(struct description *description, struct source_frame frame)
{
	buffer_u32(&description->bytes, frame.line);
	buffer_string(&description->bytes, frame.name);
	buffer_string(&description->bytes, frame.path ?: "");
	description->count++;
}

void description_add_in_file(struct description *description, const char *function,
			     const char *path, uint32_t line)
{
	AUTO(memory_release) char *name = string_format("%s (%s)", function, basename(path));

	description_add(description,
			(struct source_frame){ .name = name, .path = path, .line = line });
}

void description_release(struct description *description)
{
	buffer_release(&description->bytes);
	description->count = 0;
}

bool description_next(struct cursor *in, struct source_frame *out)
{
	return cursor_u32(in, &out->line) && cursor_string(in, &out->name) &&
	       cursor_string(in, &out->path);
}
