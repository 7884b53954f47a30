#include "profile/languages.h"

#include <string.h>

#include "base/memory.h"

static const struct language languages[] = {
	{ .name = "Python", .image = "[python]", .kind = IMAGE_SCRIPT, .extension = ".py" },
	{ .name = "Ruby", .image = "[ruby]", .kind = IMAGE_SCRIPT, .extension = ".rb" },
	{ .name = "PHP", .image = "[php]", .kind = IMAGE_SCRIPT, .extension = ".php" },
	{ .name = "Java", .image = "[jvm]", .kind = IMAGE_JIT },
	{ .name = "JavaScript", .image = "[v8]", .kind = IMAGE_JIT },
};

const struct language *language_of_image(const char *path)
{
	for (size_t i = 0; i < COUNT_OF(languages); i++) {
		if (strcmp(path, languages[i].image) == 0)
			return &languages[i];
	}
	return NULL;
}

static bool has_extension(const char *file, const char *extension)
{
	for (const char *at = file; (at = strstr(at, extension)); at++) {
		char next = at[strlen(extension)];

		if (next == ')' || next == ':')
			return true;
	}
	return false;
}

const struct language *language_of_function(const char *name)
{
	const char *file = strstr(name, " (");

	for (size_t i = 0; file && i < COUNT_OF(languages); i++) {
		if (languages[i].extension && has_extension(file, languages[i].extension))
			return &languages[i];
	}
	return NULL;
}
