/* stacklogd: the agent, and each of its helpers. */
#include <malloc.h>
#include <string.h>
#include <sys/prctl.h>

#include "agent/loop.h"
#include "images/file_helper.h"
#include "runtimes/jitfiles/jit_helper.h"
#include "sandbox/helper.h"

const char *argp_program_version = "stacklogd " STACKLOG_VERSION;

enum {
	MMAP_THRESHOLD_BYTES = 128 << 10
};

static const struct {
	const char *job;
	int (*run)(void);
} helpers[] = {
	{ FILE_HELPER_JOB, file_helper_main },
	{ "jit", jit_helper_main },
};

static int run_helper(const char *job)
{
	AUTO(memory_release) char *name = string_format("stacklogd-%s", job);

	prctl(PR_SET_NAME, name);
	for (size_t i = 0; i < COUNT_OF(helpers); i++) {
		if (strcmp(helpers[i].job, job) == 0)
			return helpers[i].run();
	}
	return EXIT_USAGE;
}

int main(int argc, char **argv)
{
	if (argc == 3 && strcmp(argv[1], HELPER_FLAG) == 0)
		return run_helper(argv[2]);

	bool is_record = argc > 1 && strcmp(argv[1], AGENT_RECORD_FLAG) == 0;
	AUTO(options_release) struct options options = { 0 };
	int status = EXIT_SUCCESS;

	/* Left alone, glibc raises this at the first large free, and then keeps such blocks. */
	mallopt(M_MMAP_THRESHOLD, MMAP_THRESHOLD_BYTES);
	options_parse(argc - is_record, argv + is_record, !is_record, &options);

	struct error *err = loop_run(&options, &status);

	return err ? error_report(err) : status;
}
