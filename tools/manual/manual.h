/* Writes man pages and shell completion from the programs' own option tables. */
#pragma once

#include <argp.h>
#include <stdbool.h>

#include "base/array.h"
#include "cli/command.h"

/* One option in all its spellings, or a heading. */
struct entry {
	const char *heading;
	ARRAY(char *) spellings; /* Such as "-n" and "--rows". */
	const char *argument;    /* NULL if it takes none. */
	bool is_optional;        /* Its argument is. */
	const char *doc;
};

typedef ARRAY(struct entry) entry_list;

/* The visible options of @argp and its children, with --help. */
entry_list entries_list(const struct argp *argp);
void entries_release(entry_list *entries);

/* What completes an argument, which goes by the argument's name. */
enum completion {
	COMPLETE_NOTHING,
	COMPLETE_FILE,
	COMPLETE_DIRECTORY,
	COMPLETE_PROGRAM,
	COMPLETE_WORD,
	COMPLETE_WORD_LIST, /* Separated by commas. */
};

/* Sets @words to the choices between spaces, for the caller to free. */
enum completion completion_of_argument(const char *argument, char **words);
enum completion completion_of_operands(const struct argp *argp);

void man_write_overview(FILE *out);
void man_write_page(FILE *out, const char *program, int section, const char *summary,
		    const struct argp *argp);
void bash_write_completion(FILE *out);
void zsh_write_completion(FILE *out);
