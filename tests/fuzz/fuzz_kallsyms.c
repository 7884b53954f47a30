#include <assert.h>
#include <string.h>

#include "base/memory.h"
#include "fuzz.h"
#include "symbols/kallsyms.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(fd_release) int fd = fuzz_file(data, size);
	AUTO(memory_release) char *path = string_format("/proc/self/fd/%d", fd);
	AUTO(kallsyms_release) struct kallsyms *symbols = NULL;
	struct kernel_symbol symbol;

	if (error_report(kallsyms_load(path, &symbols)))
		abort();
	for (uint64_t address = 0x1000; address < 0x6000; address += 0x2f8) {
		if (!kallsyms_find(symbols, address, &symbol))
			continue;
		assert(symbol.start <= address && symbol.name[0]);
		if (address % 16)
			kallsyms_remove(symbols, symbol.start);
	}
	return 0;
}

void fuzz_write_seeds(void)
{
	static const char seed[] = "0000 A fixed_percpu_data\n1000 T _stext\n1000 T startup_64\n"
				   "10f0 t __pfx_read\n1100 W read\n2400 T _etext\n"
				   "4800 t second\t[my_mod]\n3000 t first\t[my_mod]\n"
				   "5000 d data\t[my_mod]\n5100 t bpf_prog_0123_sample\t[bpf]\n";

	fuzz_seed(seed, strlen(seed));
}
