#include "cli/doctor/debian_package.h"

#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

#include "base/io.h"
#include "base/memory.h"
#include "elf/elf_file.h"

enum {
	LARGEST_OUTPUT = 64 << 20
};

/* Returns what it printed, which is empty if it failed or is not installed. */
static char *output_of(const char *const *command)
{
	char *const environment[] = { "LC_ALL=C", "PATH=/usr/bin:/bin", NULL };
	posix_spawn_file_actions_t actions;
	struct buffer text = { 0 };
	int ends[2];
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC))
		return string_copy("");
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);

	int failure = posix_spawn(&pid, command[0], &actions, NULL, (char **)command, environment);

	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	error_free(io_read_all(ends[0], LARGEST_OUTPUT, &text));
	close(ends[0]);
	if (!failure)
		waitpid(pid, NULL, 0);
	buffer_u8(&text, 0);
	return (char *)text.bytes;
}

/* dpkg knows a file by the path in its package, which may lack the /usr that it has now. */
static char *owner_of(const char *path)
{
	const char *unmerged =
		strncmp(path, "/usr/", strlen("/usr/")) ? NULL : path + strlen("/usr");
	AUTO(memory_release)
	char *text = output_of(
		(const char *[]){ "/usr/bin/dpkg-query", "--search", path, unmerged, NULL });

	/* An owner's line is "NAME[:ARCH][, NAME...]: PATH". A diversion's starts with words. */
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		size_t length = strcspn(line, " ");

		if (length && strchr(":,", line[length - 1]))
			return string_format("%.*s", (int)length - 1, line);
	}
	return NULL;
}

static bool has_build_id(const char *path, const char *build_id)
{
	AUTO(fd_release) int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	AUTO(elf_file_release) struct elf_file *elf = NULL;
	AUTO(error_release) struct error *err = elf_file_open(fd, &elf);

	return !err && strcmp(elf_file_build_id(elf), build_id) == 0;
}

/* Asking can take a second, so it is done once. */
static bool apt_offers(const char *name, const char *suffix)
{
	static char *names;

	if (!names) {
		AUTO(memory_release)
		char *text = output_of((const char *[]){ "/usr/bin/apt-cache", "pkgnames", NULL });

		names = string_format("\n%s", text);
	}

	AUTO(memory_release) char *line = string_format("\n%s%s\n", name, suffix);

	return strstr(names, line);
}

char *debian_debug_package(const char *path, const char *build_id)
{
	/* dpkg-query would take anything else for an option or a pattern. */
	AUTO(memory_release)
	char *owner = path[0] == '/' && !strpbrk(path, "*?[\\") ? owner_of(path) : NULL;

	if (!owner || !has_build_id(path, build_id))
		return NULL;

	AUTO(memory_release)
	char *text = output_of((const char *[]){
		"/usr/bin/dpkg-query", "--show",
		"--showformat=${Package} ${source:Package} ${Version}\n", owner, NULL });
	char *rest = text;
	const char *package = strsep(&rest, " "), *source = strsep(&rest, " ");
	const char *version = strsep(&rest, "\n");

	if (!version)
		return NULL;
	if (apt_offers(package, "-dbgsym"))
		return string_format("%s-dbgsym=%s", package, version);
	/* A few sources build a debug package of their own, in the main archive. */
	if (apt_offers(package, "-dbg") || apt_offers(source, "-dbg"))
		return string_format("%s-dbg=%s", apt_offers(package, "-dbg") ? package : source,
				     version);
	return string_format("%s-dbgsym=%s, from the debug archive, which apt does not list yet",
			     package, version);
}
