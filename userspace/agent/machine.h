#pragma once

#include "profile/sample.h"
#include "sampler/settings.h"

/* What reports say about the machine that a recording was made on. */
void machine_describe(const struct capture_settings *settings, struct stream *out);
