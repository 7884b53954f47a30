/* Whether the sums by function that a segment keeps can stand for its samples. */
#pragma once

#include "profile/resolver.h"

/*
 * Sums were made with the names of their day, and do not hold if a debug file knows more.
 * @profile is that of the sums. @resolver may be NULL.
 */
bool stored_sums_hold(struct profile *profile, struct resolver *resolver);
