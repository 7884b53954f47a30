#include <ctype.h>
#include <string.h>

#include "manual.h"
#include "query/keys.h"

static void add_spellings(struct entry *entry, const struct argp_option *option)
{
	if (option->key > 0 && option->key < 128 && isgraph(option->key))
		array_push(&entry->spellings, string_format("-%c", option->key));
	if (option->name)
		array_push(&entry->spellings, string_format("--%s", option->name));
}

static void add_options(entry_list *entries, const struct argp_option *option)
{
	for (bool is_hidden = false; option && (option->name || option->key || option->doc);
	     option++) {
		if (!(option->flags & OPTION_ALIAS)) {
			is_hidden = option->flags & (OPTION_HIDDEN | OPTION_DOC);
			if (is_hidden)
				continue;
			array_push(entries, (struct entry){ .heading = option->name || option->key
									       ? NULL
									       : option->doc,
							    .argument = option->arg,
							    .is_optional = option->flags &
									   OPTION_ARG_OPTIONAL,
							    .doc = option->doc ?: "" });
		}
		if (!is_hidden && !(option->flags & OPTION_HIDDEN) && entries->count)
			add_spellings(&entries->items[entries->count - 1], option);
	}
}

static void add_parser(entry_list *entries, const struct argp *argp)
{
	add_options(entries, argp->options);
	for (const struct argp_child *child = argp->children; child && child->argp; child++) {
		if (child->header && *child->header)
			array_push(entries, (struct entry){ .heading = child->header });
		add_parser(entries, child->argp);
	}
}

entry_list entries_list(const struct argp *argp)
{
	static const struct argp_option standard[] = {
		{ .doc = "Help:" },
		{ "help", .doc = "List the options" },
		{ "version", .doc = "Print the version" },
		{ 0 },
	};
	entry_list entries = { 0 };

	add_parser(&entries, argp);
	add_options(&entries, standard);
	return entries;
}

void entries_release(entry_list *entries)
{
	array_for_each(entry, entries) {
		array_for_each(spelling, &entry->spellings)
			free(*spelling);
		array_release(&entry->spellings);
	}
	array_release(entries);
}

enum completion completion_of_argument(const char *argument, char **words)
{
	static const struct {
		const char *argument;
		enum completion completion;
		const char *words;
	} known[] = {
		{ "FILE", COMPLETE_FILE, "" },
		{ "PATH", COMPLETE_FILE, "" },
		{ "DIR", COMPLETE_DIRECTORY, "" },
		{ "TIME", COMPLETE_WORD, "now today yesterday" },
		{ "KEYS", COMPLETE_WORD_LIST, KEY_NAMES },
	};
	bool has_choices = strchr(argument, '|');

	for (size_t i = 0; i < COUNT_OF(known); i++) {
		if (!strcmp(argument, known[i].argument)) {
			*words = string_copy(known[i].words);
			return known[i].completion;
		}
	}
	*words = string_copy(has_choices ? argument : "");
	for (char *bar = *words; (bar = strchr(bar, '|'));)
		*bar = ' ';
	return has_choices ? COMPLETE_WORD : COMPLETE_NOTHING;
}

enum completion completion_of_operands(const struct argp *argp)
{
	const char *operands = argp->args_doc ?: "";

	if (strstr(operands, "COMMAND") || strstr(operands, "CMD"))
		return COMPLETE_PROGRAM;
	return strstr(operands, "FILE") ? COMPLETE_FILE : COMPLETE_NOTHING;
}
