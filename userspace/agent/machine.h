#pragma once

#include "capture/settings.h"
#include "profile/sample.h"

/* What reports say about the machine that a recording was made on. */
void machine_describe(const struct capture_settings *settings, struct stream *out);
