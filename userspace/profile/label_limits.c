#include "profile/label_limits.h"

#include <string.h>

struct error *label_check_limits(const char *label, size_t others)
{
	size_t key_length = strcspn(label, "=");
	size_t value_length = label[key_length] ? strlen(label + key_length + 1) : 0;

	if (others >= LABELS_GIVEN_MOST)
		return error_usage("there can be %d at most", LABELS_GIVEN_MOST);
	if (key_length > LABEL_MOST_BYTES)
		return error_usage("a key has %zu bytes, and the limit is %d", key_length,
				   LABEL_MOST_BYTES);
	if (value_length > LABEL_MOST_BYTES)
		return error_usage("the value of %.*s has %zu bytes, and the limit is %d",
				   (int)key_length, label, value_length, LABEL_MOST_BYTES);
	return NULL;
}
