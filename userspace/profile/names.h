/* What images and functions are called in every output. The names are not yet escaped. */
#pragma once

#include "profile/profile.h"

/* The base name of its path, or "[unknown]". */
const char *profile_image_name(const struct profile *profile, uint32_t image);
/* Its name, else one like "libfoo.so+0x1a2b0", which is added to the strings. */
const char *profile_function_name(struct profile *profile, uint32_t function);
