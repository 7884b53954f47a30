/* Cuts a batch of samples into Pyroscope's requests, of one profile each. */
#pragma once

#include "push/push_target.h"

/* Before compression. A profile ends with the stack that takes it past this size. */
#define PYROSCOPE_PROFILE_BYTES ((size_t)1 << 20)
/*
 * The default rate limit has a burst of 2 MiB, labels included, and answers anything larger with
 * 429 for ever. Only a request of one stack is ever larger than this.
 */
#define PYROSCOPE_LARGEST_PROFILE_BYTES ((size_t)1900 << 10)

extern const struct push_encoder_hooks pyroscope_encoder_hooks;
