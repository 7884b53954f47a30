#include "cli/options/repeats.h"

#include <string.h>

#include "base/array.h"
#include "base/log.h"

typedef ARRAY(struct argp_option) option_list;

struct uses {
	option_list options;
	const char **values; /* The latest of each option. */
};

void repeats_note(const char *name, const char *earlier, const char *later)
{
	log_note("--%s is given more than once: '%s' overrides '%s'", name, later, earlier);
}

static void gather_options(const struct argp *argp, option_list *out)
{
	for (const struct argp_option *option = argp->options;
	     option && (option->name || option->key || option->doc); option++)
		array_push(out, *option);
	for (const struct argp_child *child = argp->children; child && child->argp; child++)
		gather_options(child->argp, out);
}

static error_t note_use(int key, char *argument, struct argp_state *state)
{
	struct uses *uses = state->input;

	for (size_t i = 0; key != ARGP_KEY_ARG && argument && i < uses->options.count; i++) {
		const struct argp_option *option = &uses->options.items[i];

		if (option->key != key || (option->flags & OPTION_ADDS_UP))
			continue;
		if (uses->values[i] && strcmp(uses->values[i], argument) != 0)
			repeats_note(option->name, uses->values[i], argument);
		uses->values[i] = argument;
	}
	return 0;
}

/* A second pass, over the options of all the parsers, spares each from keeping its own record. */
void repeats_parse(const struct argp *argp, int argc, char **argv, unsigned flags, void *input)
{
	struct uses uses = { 0 };

	argp_parse(argp, argc, argv, flags, NULL, input);
	gather_options(argp, &uses.options);
	array_push(&uses.options, (struct argp_option){ 0 });
	uses.values = memory_allocate(uses.options.count, sizeof(*uses.values));
	argp_parse(&(struct argp){ .options = uses.options.items, .parser = note_use }, argc, argv,
		   ARGP_SILENT | ARGP_IN_ORDER, NULL, &uses);
	array_release(&uses.options);
	free(uses.values);
}
