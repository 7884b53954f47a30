#include "runtimes/cpython/python_names.h"

#include <iconv.h>
#include <wchar.h>

#include "base/cursor.h"
#include "base/lru.h"

enum {
	BUDGET_BYTES = 8 << 20,
	ELLIPSIS = 0x2026,
	REPLACEMENT = 0xfffd,
	LONGEST_UTF_8 = 4,
};

struct function {
	struct lru_entry entry;
	char *name, *path;
	uint32_t first_line;
	uint32_t frame; /* In the current profile, or 0. */
};

struct python_names {
	struct sampler *sampler;
	iconv_t to_utf_8;
	struct lru functions;
};

struct python_names *python_names_create(struct sampler *sampler)
{
	const struct python_names names = { sampler, iconv_open("UTF-8", "WCHAR_T") };

	return memory_copy(&names, sizeof(names));
}

static void remove_oldest(struct python_names *names)
{
	struct function *function = lru_remove(&names->functions, names->functions.oldest);

	free(function->name);
	free(function->path);
	free(function);
}

void python_names_destroy(struct python_names *names)
{
	if (!names)
		return;
	while (names->functions.oldest)
		remove_oldest(names);
	iconv_close(names->to_utf_8);
	free(names);
}

/* A Python string can hold NULs and lone surrogates, which a name cannot. */
static wchar_t usable(uint32_t point)
{
	bool is_surrogate = point >= 0xd800 && point <= 0xdfff;

	return !point || is_surrogate || point > 0x10ffff ? REPLACEMENT : (wchar_t)point;
}

static char *decode(struct python_names *names, const struct python_text *text, bool cut_at_start)
{
	struct cursor in = cursor_over(text->words, text->size);
	wchar_t wide[PYTHON_TEXT_BYTES + 1];
	char narrow[COUNT_OF(wide) * LONGEST_UTF_8 + 1];
	size_t count = 0;

	if (text->is_cut && cut_at_start)
		wide[count++] = ELLIPSIS;
	for (uint32_t point = 0; cursor_read(&in, &point, text->width); point = 0)
		wide[count++] = usable(point);
	if (text->is_cut && !cut_at_start)
		wide[count++] = ELLIPSIS;

	char *from = (char *)wide, *to = narrow;

	iconv(names->to_utf_8, &from, &(size_t){ count * sizeof(*wide) }, &to,
	      &(size_t){ sizeof(narrow) - 1 });
	*to = 0;
	return string_copy(narrow);
}

static bool text_is_sound(const struct python_text *text)
{
	return text->size <= PYTHON_TEXT_BYTES && text->width >= 1 &&
	       text->width <= sizeof(uint32_t);
}

bool python_names_learn(struct python_names *names, const struct python_code_record *record)
{
	if (!text_is_sound(&record->name) || !text_is_sound(&record->file))
		return false;
	if (lru_find(&names->functions, record->id))
		return true;
	while (names->functions.bytes > BUDGET_BYTES) {
		sampler_forget(names->sampler, names->functions.oldest->key);
		remove_oldest(names);
	}

	AUTO(memory_release) char *name = decode(names, &record->name, false);
	char *path = decode(names, &record->file, true);
	struct function *function = memory_allocate(1, sizeof(*function));

	*function = (struct function){ { record->id },
				       string_format("%s (%s)", name, basename(path)),
				       path,
				       record->first_line };
	function->entry.bytes = sizeof(*function) + strlen(function->name) + strlen(path);
	lru_add(&names->functions, &function->entry);
	return true;
}

static uint32_t add_frame(struct profile *profile, const struct function *known)
{
	struct profile_image image = { .path = profile_add_string(profile, "[python]"),
				       .kind = IMAGE_PYTHON };
	struct profile_function function = { .image = profile_add_image(profile, image) };
	struct profile_frame frame = { .line = known->first_line };

	function.name = profile_add_string(profile, known->name);
	frame.function = profile_add_function(profile, function);
	frame.source = profile_add_string(profile, known->path);
	return profile_add_frame(profile, frame);
}

uint32_t python_names_add_frame(struct python_names *names, uint64_t id, struct profile *profile)
{
	struct function *function = lru_find(&names->functions, id);

	if (!function)
		return add_frame(profile, &(struct function){ 0 });
	if (!function->frame)
		function->frame = add_frame(profile, function);
	return function->frame;
}

void python_names_restart(struct python_names *names)
{
	for (struct lru_entry *entry = names->functions.oldest; entry; entry = entry->next)
		((struct function *)entry)->frame = 0;
}
