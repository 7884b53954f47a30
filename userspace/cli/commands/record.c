/* record: runs the agent in the foreground, so that there is one recorder. */
#include <errno.h>
#include <libgen.h>
#include <string.h>

#include "agent/options.h"
#include "cli/command.h"

static struct error *record_run(int argc, char **argv)
{
	static const char *const places[] = { "stacklogd", "../sbin/stacklogd" };
	AUTO(options_release) struct options options = { 0 };
	AUTO(memory_release) char **arguments = memory_allocate(argc + 2, sizeof(*arguments));
	AUTO(memory_release) char *self = realpath("/proc/self/exe", NULL);

	/* Here too, so that help and wrong usage need no agent and carry this command's name. */
	options_parse(argc, argv, false, &options);
	if (!self)
		return error_remedy(error_os(errno, "finding this program"), "mount /proc");
	arguments[0] = "stacklog";
	arguments[1] = AGENT_RECORD_FLAG;
	memcpy(&arguments[2], &argv[1], (argc - 1) * sizeof(*argv));

	const char *directory = dirname(self);

	for (size_t i = 0; i < COUNT_OF(places); i++) {
		AUTO(memory_release) char *path = string_format("%s/%s", directory, places[i]);

		execv(path, arguments);
		if (errno != ENOENT)
			return error_os(errno, "running %s", path);
	}
	return error_new(
		"there is no stacklogd in %s or in the sbin beside it; install both programs",
		directory);
}

const struct command record_command = { "record",
					"Record the machine, a process, a cgroup or a command",
					&record_argp, record_run };
