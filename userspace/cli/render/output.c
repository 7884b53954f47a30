#include "cli/render/output.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"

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

static FILE *open_draft_file(struct output *output, mode_t mode)
{
	int directory_length = (int)(basename(output->path) - output->path);
	AUTO(memory_release)
	char *draft = string_format("%.*s.stacklog-XXXXXX", directory_length, output->path);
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

	if (lstat(output->path, &status))
		return open_draft_file(output, new_file_mode());
	if (S_ISREG(status.st_mode))
		return open_draft_file(output, status.st_mode & 0777);
	/* A rename would replace the device, the pipe or the link itself. */
	return fopen(output->path, "we");
}

struct error *output_open(const char *path, enum output_kind kind, struct output *out)
{
	bool is_stdout = !path || strcmp(path, "-") == 0;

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
	    (output->draft && rename(output->draft, output->path)))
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
	forget_draft(output);
}
