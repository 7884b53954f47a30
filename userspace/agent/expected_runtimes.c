#include "agent/expected_runtimes.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "runtimes/registry.h"

/* Anywhere in @text, which may be a path with a version or a shell's script. */
static bool mentions(const char *text, const struct runtime *runtime)
{
	return strstr(text, runtime->program ?: runtime->name);
}

static bool process_mentions(pid_t pid, const struct runtime *runtime)
{
	AUTO(memory_release) char *link = string_format("/proc/%d/exe", pid);
	char path[PATH_MAX] = "";

	return readlink(link, path, sizeof(path) - 1) > 0 && mentions(path, runtime);
}

static bool is_expected(const struct runtime *runtime, const pid_list *pids, char *const *command)
{
	for (; command && *command; command++) {
		if (mentions(*command, runtime))
			return true;
	}
	array_for_each(pid, pids) {
		if (process_mentions(*pid, runtime))
			return true;
	}
	return runtime->is_preloaded;
}

uint32_t expected_runtimes(const struct capture_settings *settings, char *const *command)
{
	uint32_t expected = 0;

	if (settings->runtimes != ALL_RUNTIMES)
		return settings->runtimes;
	for (uint32_t id = RUNTIME_NONE + 1; id < RUNTIME_IDS; id++)
		expected |= (uint32_t)is_expected(runtime_by_id(id), &settings->pids, command)
			    << id;
	return expected;
}
