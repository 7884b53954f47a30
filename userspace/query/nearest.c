#include "query/nearest.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/scope.h"

enum {
	/* Only so much of each is compared, which bounds the work for a name. */
	WANTED_MOST = 64,
	NAME_MOST = 255,
};

/*
 * The edits that make @wanted a part of @name, whatever their case, so that "parse" is near
 * "Parser::parse_line". Among equals, the name whose length differs least is nearer.
 */
static size_t distance(const char *wanted, const char *name)
{
	size_t length = strnlen(wanted, WANTED_MOST), name_length = strnlen(name, NAME_MOST);
	size_t edits[WANTED_MOST + 1], least = length;

	for (size_t i = 0; i <= length; i++)
		edits[i] = i;
	for (size_t at = 0; at < name_length; at++) {
		int letter = tolower((unsigned char)name[at]);

		for (size_t i = 1, diagonal = 0; i <= length; i++) {
			size_t replaced =
				diagonal + (tolower((unsigned char)wanted[i - 1]) != letter);

			diagonal = edits[i];
			edits[i] = MIN(replaced, MIN(edits[i], edits[i - 1]) + 1);
		}
		least = MIN(least, edits[length]);
	}
	return least * (NAME_MOST + 1) + MAX(length, name_length) - MIN(length, name_length);
}

void nearest_offer(struct nearest *nearest, const char *name)
{
	if (!*name)
		return;
	for (size_t i = 0; i < nearest->count; i++) {
		if (strcmp(nearest->names[i].name, name) == 0)
			return;
	}

	struct near_name offered = { .distance = distance(nearest->wanted, name),
				     .name = string_copy(name) };
	size_t at = nearest->count++;

	for (; at && nearest->names[at - 1].distance > offered.distance; at--)
		nearest->names[at] = nearest->names[at - 1];
	nearest->names[at] = offered;
	if (nearest->count > NEAREST_NAMES)
		free(nearest->names[--nearest->count].name);
}

char *nearest_describe(const struct nearest *nearest)
{
	char *text = NULL;

	for (size_t i = 0; i < nearest->count; i++) {
		AUTO(memory_release) char *before = text;

		text = string_format("%s%s'%s'", before ?: "nearest", before ? ", " : ": ",
				     nearest->names[i].name);
	}
	return text;
}

void nearest_release(struct nearest *nearest)
{
	while (nearest->count)
		free(nearest->names[--nearest->count].name);
}
