/* Usage: write DIRECTORY */
#include <errno.h>

#include "agent/options.h"
#include "manual.h"

static FILE *create(const char *name)
{
	FILE *file = fopen(name, "we");

	if (!file)
		exit(error_report(error_os(errno, "creating %s", name)));
	return file;
}

static void finish(FILE *file)
{
	if (ferror(file) || fclose(file))
		exit(error_report(error_os(errno, "writing the manual")));
}

static void write_file(const char *name, void (*write)(FILE *out))
{
	FILE *file = create(name);

	write(file);
	finish(file);
}

static void write_page(const char *name, const char *program, int section, const char *summary,
		       const struct argp *argp)
{
	FILE *file = create(name);

	man_write_page(file, program, section, summary, argp);
	finish(file);
}

static void write_command_page(const struct command *command)
{
	AUTO(memory_release) char *name = string_format("stacklog-%s.1", command->name);
	AUTO(memory_release) char *program = string_format("stacklog %s", command->name);

	write_page(name, program, 1, command->summary, command->argp);
}

int main(int argc, char **argv)
{
	if (argc != 2 || chdir(argv[1]))
		return error_report(error_usage("give one directory, which must exist"));
	for (size_t i = 0; i < command_count; i++)
		write_command_page(commands[i]);
	write_page("stacklogd.8", "stacklogd", 8, "Record the stacks of all CPUs, all day",
		   &agent_argp);
	write_file("stacklog.bash", bash_write_completion);
	write_file("_stacklog", zsh_write_completion);
	write_file("stacklog.1", man_write_overview);
	return EXIT_SUCCESS;
}
