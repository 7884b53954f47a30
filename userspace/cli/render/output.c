#include "cli/render/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"

enum {
	LINKS_MOST = 40 /* As in the kernel. */
};

static const char *volatile open_draft;

static void discard_and_die(int number)
{
	if (open_draft)
		unlink(open_draft);
	raise(number);
}

static void discard_on_signals(const char *draft)
{
	static const int fatal[] = { SIGHUP, SIGINT, SIGTERM, SIGXFSZ };
	const struct sigaction discard = { .sa_handler = discard_and_die,
					   .sa_flags = SA_RESETHAND };

	open_draft = draft;
	for (size_t i = 0; i < COUNT_OF(fatal); i++) {
		struct sigaction before;

		if (sigaction(fatal[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
			sigaction(fatal[i], &discard, NULL);
	}
}

static mode_t new_file_mode(void)
{
	mode_t mask = umask(0);

	umask(mask);
	return 0666 & ~mask;
}

static char *path_beside(const char *path, const char *name)
{
	return string_format("%.*s%s", name[0] == '/' ? 0 : (int)(basename(path) - path), path,
			     name);
}

/*
 * The name that @path leads to, which need not exist yet. NULL if it leads through /proc, as
 * /dev/stdout does: that stands for a file that is open, and not for its name.
 */
static char *follow_links(const char *path)
{
	AUTO(memory_release) char *name = string_copy(path);
	struct stat proc = { 0 }, status;

	lstat("/proc/self", &proc);
	for (int links = 0; links < LINKS_MOST; links++) {
		char text[PATH_MAX + 1] = "";

		if (lstat(name, &status) || readlink(name, text, PATH_MAX) < 0)
			return TAKE(name);
		if (status.st_dev == proc.st_dev)
			break;

		AUTO(memory_release) char *link = name;

		name = path_beside(link, text);
	}
	return NULL;
}

static FILE *open_draft_file(struct output *output, mode_t mode)
{
	AUTO(memory_release) char *draft = path_beside(output->target, ".stacklog-XXXXXX");
	int fd = mkostemp(draft, O_CLOEXEC);

	if (fd < 0)
		return NULL;
	output->draft = TAKE(draft);
	discard_on_signals(output->draft);
	/* A file system without modes may refuse, and the file is no less whole for it. */
	fchmod(fd, mode);
	return fdopen(fd, "w");
}

static FILE *open_file(struct output *output)
{
	struct stat status;
	/* This also lets the kernel refuse a link that another user has laid in a shared folder. */
	bool exists = stat(output->path, &status) == 0;

	if (!exists && errno != ENOENT)
		return NULL;
	/* A rename would replace a device or a pipe itself. */
	if (!exists || S_ISREG(status.st_mode))
		output->target = follow_links(output->path);
	if (!output->target)
		return fopen(output->path, "we");
	return open_draft_file(output, exists ? status.st_mode & 0777 : new_file_mode());
}

static bool means_stdout(const char *path)
{
	return !path || strcmp(path, "-") == 0;
}

struct error *output_spare_input(const char *path, const struct query *input)
{
	struct stat status;

	if (means_stdout(path) ? fstat(STDOUT_FILENO, &status) : stat(path, &status))
		return NULL;
	array_for_each(store, &input->stores) {
		if (store_has_file(*store, &status))
			return error_usage(
				"writing to %s would destroy the input %s; give -o another file",
				means_stdout(path) ? "standard output" : path, store_path(*store));
	}
	return NULL;
}

struct error *output_open(const char *path, enum output_kind kind, struct output *out)
{
	bool is_stdout = means_stdout(path);

	*out = (struct output){ .path = is_stdout ? "the output" : path };
	out->file = is_stdout ? stdout : open_file(out);
	if (!out->file)
		return error_os(errno, "creating %s", out->path);
	if (kind == OUTPUT_BINARY && isatty(fileno(out->file)))
		return error_usage("this format is binary, and the output is a terminal; "
				   "give -o FILE, or redirect it");
	return NULL;
}

static void forget_draft(struct output *output)
{
	open_draft = NULL;
	free(TAKE(output->draft));
}

struct error *output_commit(struct output *output)
{
	if (fflush(output->file) || ferror(output->file) ||
	    (output->file != stdout && fclose(TAKE(output->file))) ||
	    (output->draft && rename(output->draft, output->target)))
		return error_os(errno, "writing %s", output->path);
	forget_draft(output);
	return NULL;
}

void output_release(struct output *output)
{
	if (output->file && output->file != stdout)
		fclose(TAKE(output->file));
	if (output->draft)
		unlink(output->draft);
	free(TAKE(output->target));
	forget_draft(output);
}
