/* Tells why a thread is blocked, from its state and the names in its kernel stack. */
#pragma once

#include "core/visit_records.h"
#include "profile/profile.h"
#include "profile/span.h"

enum wait_reason wait_reason_of(const struct profile *profile, uint32_t stack,
				enum visit_state state);
