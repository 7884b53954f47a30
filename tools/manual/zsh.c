#include <string.h>

#include "manual.h"

/* For a part of a specification of _arguments that stands between single quotes. */
static void put_quoted(FILE *out, const char *text)
{
	for (; *text; text++) {
		if (strchr("[]:\\", *text))
			fputc('\\', out);
		if (*text == '\'')
			fputs("'\\''", out);
		else
			fputc(*text == '\n' ? ' ' : *text, out);
	}
}

static void put_action(FILE *out, enum completion completion, const char *words)
{
	static const char *const actions[] = {
		[COMPLETE_NOTHING] = " ",           [COMPLETE_FILE] = "_files",
		[COMPLETE_DIRECTORY] = "_files -/", [COMPLETE_PROGRAM] = "_normal",
		[COMPLETE_WORD] = "compadd -- ",    [COMPLETE_WORD_LIST] = "_sequence compadd - ",
	};

	fputs(actions[completion], out);
	put_quoted(out, words);
}

static void put_spelling(FILE *out, const struct entry *entry, const char *spelling)
{
	static const char *const joints[2][2] = { { "+", "-" }, { "=", "=-" } };

	fprintf(out, " \\\n\t\t\t'*%s%s[", spelling,
		entry->argument ? joints[spelling[1] == '-'][entry->is_optional] : "");
	put_quoted(out, entry->doc);
	fputc(']', out);
	if (entry->argument) {
		AUTO(memory_release) char *words = NULL;
		enum completion completion = completion_of_argument(entry->argument, &words);

		fputs(entry->is_optional ? "::" : ":", out);
		put_quoted(out, entry->argument);
		fputc(':', out);
		put_action(out, completion, words);
	}
	fputc('\'', out);
}

static void put_command(FILE *out, const struct command *command)
{
	AUTO(entries_release) entry_list entries = entries_list(command->argp);
	enum completion operands = completion_of_operands(command->argp);

	fprintf(out, "\t%s)\n\t\t_arguments -S", command->name);
	array_for_each(entry, &entries) {
		array_for_each(spelling, &entry->spellings)
			put_spelling(out, entry, *spelling);
	}
	if (command->argp->args_doc) {
		fprintf(out, " \\\n\t\t\t'*%s", operands == COMPLETE_PROGRAM ? ":::" : ":");
		put_quoted(out, command->argp->args_doc);
		fputc(':', out);
		put_action(out, operands, "");
		fputc('\'', out);
	}
	fputs(" ;;\n", out);
}

void zsh_write_completion(FILE *out)
{
	fputs("#compdef stacklog\n\nif ((CURRENT == 2)); then\n\tlocal -a names=(\n", out);
	for (size_t i = 0; i < command_count; i++) {
		fprintf(out, "\t\t'%s:", commands[i]->name);
		put_quoted(out, commands[i]->summary);
		fputs("'\n", out);
	}
	fputs("\t)\n\t_describe command names\n\treturn\nfi\n\n"
	      "shift words\n((CURRENT--))\ncase $words[1] in\n",
	      out);
	for (size_t i = 0; i < command_count; i++)
		put_command(out, commands[i]);
	fputs("esac\n", out);
}
