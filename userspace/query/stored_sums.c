#include "query/stored_sums.h"

#include "profile/names.h"

/* Older stores have a sum for each address of unnamed JIT code. Their totals overlap. */
static bool splits_jit_code(struct profile *profile)
{
	AUTO(intern_release) struct intern images = INTERN_SET(uint32_t);
	uint32_t count = 0;

	for (uint32_t id = 0; id < profile->functions.count; id++) {
		struct profile_function function = *profile_function(profile, id);

		if (function.name || profile_image(profile, function.image)->kind != IMAGE_JIT)
			continue;

		uint32_t name =
			profile_add_string(profile, profile_image_name(profile, function.image));

		if (intern_add(&images, &name) != count++)
			return true;
	}
	return false;
}

bool stored_sums_hold(struct profile *profile, struct resolver *resolver)
{
	AUTO(array_release) frame_list resolved = { 0 };

	for (uint32_t function = 0; resolver && function < profile->functions.count; function++) {
		if (profile_function(profile, function)->name)
			continue;

		uint32_t frame = profile_add_frame(profile, (struct profile_frame){ function });

		resolver->resolve(resolver, profile, frame, &resolved);
		if (resolved.items[resolved.count - 1] != frame)
			return false;
	}
	return !splits_jit_code(profile);
}
