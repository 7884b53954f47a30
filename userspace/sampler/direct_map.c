#include "sampler/direct_map.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "arch_paging.h"

/* The last zone of memory says where RAM ends, holes included. */
static struct error *find_end_of_ram(uint64_t *out)
{
	AUTO(file_release) FILE *zones = fopen("/proc/zoneinfo", "re");
	uint64_t pages = 0, end = 0;
	char line[256];

	if (!zones)
		return error_os(errno, "reading /proc/zoneinfo");
	while (fgets(line, sizeof(line), zones)) {
		const char *spanned = strstr(line, " spanned "),
			   *start = strstr(line, " start_pfn:");

		if (spanned)
			pages = strtoull(strchr(spanned + 1, ' '), NULL, 10);
		else if (start)
			end = MAX(end, strtoull(strchr(start, ':') + 1, NULL, 10) + pages);
	}
	*out = end * sysconf(_SC_PAGESIZE);
	return NULL;
}

static bool leads_to(int checker, const uint64_t *word)
{
	const uint64_t arguments[] = { (uintptr_t)word, *word };
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = arguments, .ctx_size_in = sizeof(arguments));

	return bpf_prog_test_run_opts(checker, &run) == 0 && run.retval;
}

/*
 * Our own top page table is somewhere in the map, so the map starts at most the size of RAM below
 * it. Trying the highest place first keeps every read of a wrong try inside the map or its padding.
 */
struct error *direct_map_find(int checker, struct remote_memory *memory)
{
	uint64_t word, end = 0;
	struct error *err = find_end_of_ram(&end);

	if (err)
		return err;
	arc4random_buf(&word, sizeof(word));
	word |= 1;
	leads_to(checker, &word);

	uint64_t highest = memory->page_table & -ARCH_DIRECT_MAP_ALIGNMENT;

	for (uint64_t below = 0; below < end; below += ARCH_DIRECT_MAP_ALIGNMENT) {
		for (int levels = ARCH_LEAST_TABLE_LEVELS; levels <= ARCH_MOST_TABLE_LEVELS;
		     levels++) {
			memory->direct_map = (struct direct_map){ .base = highest - below,
								  .end = end,
								  .levels = levels };
			if (leads_to(checker, &word))
				return NULL;
		}
	}
	memory->direct_map.base = 0;
	return error_new("this machine's page tables cannot be followed, as with Xen's "
			 "paravirtual guests or encrypted memory");
}
