/* Credentials come from a file alone, and no error quotes it. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct credentials {
	char *secret; /* A bearer token, or USER:PASSWORD. NULL if there are none. */
	bool is_basic;
};

/* Replaces what @out holds, and leaves it as it was on failure. */
struct error *credentials_read(const char *path, struct credentials *out);
/* Whether @text gives away the token or the password. */
bool credentials_appear_in(const struct credentials *credentials, const char *text);
