#include "reports/perf_options.h"

#include <ctype.h>
#include <string.h>

#include "base/memory.h"
#include "base/quantity.h"

/* Perf takes any start of a word. Returns its index in @words, which ends in NULL, or -1. */
static int find_word(const char *const *words, const char *start)
{
	for (int i = 0; *start && words[i]; i++) {
		if (strncasecmp(words[i], start, strlen(start)) == 0)
			return i;
	}
	return -1;
}

bool perf_sorts_by(const struct perf_options *options, enum perf_key key)
{
	for (size_t i = 0; i < options->key_count; i++) {
		if (options->keys[i] == key)
			return true;
	}
	return false;
}

struct error *perf_parse_sort(const char *text, struct perf_options *out)
{
	/* Those after the keys make no rows. The Children column always comes first. */
	static const char *const names[] = {
		"comm", "dso", "symbol", "pid", "tid", "overhead", "overhead_children", NULL
	};
	AUTO(memory_release) char *copy = string_copy(text);

	if (!out->has_own_keys)
		out->key_count = 0;
	out->has_own_keys = true;
	for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
		int key = find_word(names, word + strspn(word, " "));

		if (key < 0)
			return error_usage("cannot sort by '%s'; the keys are comm, dso, symbol, "
					   "pid, tid and overhead",
					   word);
		if (key < PERF_KEYS && !perf_sorts_by(out, key))
			out->keys[out->key_count++] = key;
		if (key >= PERF_KEYS && !out->has_overhead_key) {
			out->has_overhead_key = true;
			out->keys_before_overhead = out->key_count;
		}
	}
	return NULL;
}

struct error *perf_parse_percent(const char *text, double *out)
{
	char *end;
	double percent = strtod(text, &end);

	if (end == text || end[*end == '%'] || !(percent >= 0 && percent <= 100))
		return error_usage("'%s' is not a percentage from 0 to 100", text);
	*out = percent;
	return NULL;
}

static struct error *parse_graph_word(const char *word, struct graph_options *out)
{
	static const char *const styles[] = { "graph", "fractal", "flat", "folded", "none", NULL };
	static const char *const orders[] = { "caller", "callee", NULL };
	static const char *const values[] = { "percent", "period", "count", NULL };
	int style = find_word(styles, word), order = find_word(orders, word);
	int value = find_word(values, word);

	if (style >= 0)
		out->style = style;
	else if (order >= 0)
		out->order = ORDER_CALLER + order;
	else if (value >= 0)
		out->value = value;
	else if (strcmp(word, "function") != 0)
		return error_usage("-g does not take '%s'; write it like graph,0.5,caller, with "
				   "graph, fractal, flat, folded or none",
				   word);
	return NULL;
}

struct error *perf_parse_graph(const char *text, struct graph_options *out)
{
	AUTO(memory_release) char *copy = string_copy(text);
	struct error *err = NULL;
	int numbers = 0;

	for (char *rest = copy, *word; !err && (word = strsep(&rest, ","));) {
		if (!isdigit((unsigned char)*word) && *word != '.')
			err = parse_graph_word(word, out);
		else if (numbers++)
			err = quantity_parse_integer(word, 0, INT32_MAX, &out->branch_limit);
		else
			err = perf_parse_percent(word, &out->threshold);
	}
	return err;
}
