#include "sampler/file_match.h"

#include <bpf/bpf.h>
#include <sys/mman.h>

#include "core/control.h"

enum {
	ATTEMPTS = 100
};

bool file_match(int matcher, int fd, uint64_t id)
{
	void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);

	if (page == MAP_FAILED)
		return false;

	const uint64_t arguments[] = { id, fd, (uintptr_t)page };
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = arguments, .ctx_size_in = sizeof(arguments),
		    .retval = CHECK_BUSY);

	for (int attempt = 0; attempt < ATTEMPTS && run.retval == CHECK_BUSY; attempt++) {
		if (bpf_prog_test_run_opts(matcher, &run))
			break;
	}
	munmap(page, 1);
	return run.retval == CHECK_AGREES;
}
