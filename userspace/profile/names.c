#include "profile/names.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"

const char *profile_image_name(const struct profile *profile, uint32_t image)
{
	const char *path = profile_string(profile, profile_image(profile, image)->path);
	const char *name = path[0] == '[' ? path : basename(path);

	return name[0] ? name : "[unknown]";
}

const char *profile_function_name(struct profile *profile, uint32_t function)
{
	const struct profile_function *entry = profile_function(profile, function);

	if (entry->name)
		return profile_string(profile, entry->name);
	if (!entry->image && !entry->address)
		return "[unknown]";

	bool is_jit = profile_image(profile, entry->image)->kind == IMAGE_JIT;
	AUTO(memory_release)
	char *name = string_format("%s+0x%" PRIx64,
				   is_jit ? "[JIT]" : profile_image_name(profile, entry->image),
				   entry->address);

	return profile_string(profile, profile_add_string(profile, name));
}
