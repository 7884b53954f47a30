/* The script needs only bash itself, not the bash-completion package. */
#include "manual.h"

static const char *const kind_names[] = {
	[COMPLETE_NOTHING] = "nothing",     [COMPLETE_FILE] = "file",
	[COMPLETE_DIRECTORY] = "directory", [COMPLETE_PROGRAM] = "program",
	[COMPLETE_WORD] = "word",           [COMPLETE_WORD_LIST] = "list",
};

static const char script_end[] =
	"\n"
	"_stacklog() {\n"
	"\tlocal word=$2 option=$3 options kind words lead\n"
	"\t# bash makes a word of the = in --option=value.\n"
	"\tif [[ $option == = ]]; then option=${COMP_WORDS[COMP_CWORD - 2]}; fi\n"
	"\tif ((COMP_CWORD == 1)); then _stacklog_describe; else\n"
	"\t\t_stacklog_describe \"${COMP_WORDS[1]}\" \"$option\"\n"
	"\tfi\n"
	"\tif [[ $word == -* && -n $options ]]; then kind=word words=$options; fi\n"
	"\tcase $kind in\n"
	"\tfile | directory)\n"
	"\t\tcompopt -o filenames\n"
	"\t\tmapfile -t COMPREPLY < <(compgen -A \"$kind\" -- \"$word\") ;;\n"
	"\tprogram)\n"
	"\t\tcompopt -o default\n"
	"\t\tmapfile -t COMPREPLY < <(compgen -A command -- \"$word\") ;;\n"
	"\tword)\n"
	"\t\tmapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\") ;;\n"
	"\tlist)\n"
	"\t\tlead=${word%\"${word##*,}\"}\n"
	"\t\tcompopt -o nospace\n"
	"\t\tmapfile -t COMPREPLY < <(compgen -P \"$lead\" -W \"$words\" -- \"${word##*,}\") ;;\n"
	"\tesac\n"
	"}\n"
	"\n"
	"complete -F _stacklog stacklog\n";

static void put_command(FILE *out, const struct command *command)
{
	AUTO(entries_release) entry_list entries = entries_list(command->argp);

	array_for_each(entry, &entries) {
		AUTO(memory_release) char *words = NULL;

		if (!entry->argument || entry->is_optional)
			continue;

		enum completion completion = completion_of_argument(entry->argument, &words);

		array_for_each(spelling, &entry->spellings)
			fprintf(out, "\t'%s %s') kind=%s words='%s' ;;\n", command->name, *spelling,
				kind_names[completion], words);
	}
	fprintf(out, "\t'%s '*) kind=%s options='", command->name,
		kind_names[completion_of_operands(command->argp)]);
	array_for_each(entry, &entries) {
		array_for_each(spelling, &entry->spellings)
			fprintf(out, " %s", *spelling);
	}
	fputs("' ;;\n", out);
}

void bash_write_completion(FILE *out)
{
	fputs("# Completion of stacklog for bash.\n\n"
	      "# Sets what may follow the command $1 and the word $2.\n"
	      "_stacklog_describe() {\n\tcase \"${1-} ${2-}\" in\n",
	      out);
	for (size_t i = 0; i < command_count; i++)
		put_command(out, commands[i]);
	fputs("\t' ') kind=word options='--help --version' words='", out);
	for (size_t i = 0; i < command_count; i++)
		fprintf(out, " %s", commands[i]->name);
	fputs("' ;;\n\tesac\n}\n", out);
	fputs(script_end, out);
}
