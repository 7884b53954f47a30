/* Folded text, and the reports and exports of whatever it holds. */
#include <string.h>

#include "fuzz_import.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_import(folded_read, data, size);
	return 0;
}

void fuzz_write_seeds(void)
{
	static const char *const seeds[] = {
		"app;main;walk;walk;leaf 3\napp;main;walk 2\napp;[truncated];read;vfs_read_[k] 1\n",
		"\xef\xbb\xbfTitle\r\n# note\r\n\r\nnode;JS:*f_[j];g_[i];[JIT]+0x7f00_[j]\t12.0",
		"py;f (a.py);libz.so+0x1a2b0;f(int) const;memcpy@@GLIBC_2.14;[unknown] 7\nidle 1\n",
	};

	for (size_t i = 0; i < COUNT_OF(seeds); i++)
		fuzz_seed(seeds[i], strlen(seeds[i]));
}
