#include "base/array.h"

#include <string.h>

void array_release(void *array)
{
	ARRAY(void) any;

	memcpy(&any, array, sizeof(any));
	free(any.items);
	memset(array, 0, sizeof(any));
}
