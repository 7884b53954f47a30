/* The text of perf script, and the reports and exports of whatever it holds. */
#include <string.h>

#include "fuzz_import.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_import(perf_script_read, data, size);
	return 0;
}

void fuzz_write_seeds(void)
{
	static const char *const seeds[] = {
		"# captured on    : Fri Dec 25 19:36:28 2026\n# hostname : a\n# total memory : 9 "
		"kB\n"
		"# event : name = cpu-clock, { sample_period, sample_freq } = 99, freq = 1\n"
		"# reference time: x = 1798166820.000000 (TOD) = 10.000000000 (monotonic)\n"
		"# recorded : 10.000000 to 12.000000\n# lost samples : 2\n"
		"pool 1 10/11 [001] K 10.500000: cpu-clock: \n"
		"\tffffffffc0001000 probe+0x32 (/lib/modules/my-mod.ko.xz)\n"
		"\t            11c7 walk+0xf (inlined)\n  walk.c:12\n"
		"\t            11c7 main+0xf (/tmp/a (deleted))\n"
		"\t            7f00 [unknown] (/tmp/perf-10.map)\n"
		"\t               0 [truncated] ([unknown])\n\n"
		"pool 10/10 [001] 10.600000: PERF_RECORD_LOST lost 5\n",
		"             cc1  -1 1.000001:     250 cycles:ppp:      56358ecb61c7 f(int) "
		"([vdso])\r\n",
		"app    12    1000000 task-clock: \n\t1 a\n\t2 b\n\napp    13    1000000 "
		"task-clock: \n",
	};

	for (size_t i = 0; i < COUNT_OF(seeds); i++)
		fuzz_seed(seeds[i], strlen(seeds[i]));
}
