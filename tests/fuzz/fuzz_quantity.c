/* Numbers from flags and configuration, and the escaping of any text that is echoed back. */
#include <assert.h>
#include <string.h>

#include "base/quantity.h"
#include "base/text.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(memory_release) char *text = strndup((const char *)data, size);
	AUTO(memory_release) char *escaped = text_escape(text);
	int64_t value = 0;

	error_free(quantity_parse_integer(text, 0, 1000, &value));
	error_free(quantity_parse_duration(text, &value));
	error_free(quantity_parse_size(text, &value));
	for (const char *byte = escaped; *byte; byte++)
		assert((unsigned char)*byte >= ' ');
	return 0;
}

void fuzz_write_seeds(void)
{
	static const char *const seeds[] = { "49", "1.5s", "1h30m", "14 days", "4 GiB", "é\033" };

	for (size_t i = 0; i < sizeof(seeds) / sizeof(*seeds); i++)
		fuzz_seed(seeds[i], strlen(seeds[i]));
}
