/* Names a PHP frame from the copy of its function's names. */
#include <sys/param.h>

#include "runtimes/common/wide_text.h"
#include "runtimes/php/php.h"

/* As PHP's own stack traces call the top level of a script. */
#define TOP_LEVEL "{main}"

static void append_text(struct buffer *out, const char *text)
{
	buffer_append(out, text, strlen(text));
}

/* The name of an anonymous class goes on after a NUL, with a counter that differs between runs. */
static void append_name(struct buffer *out, const struct php_text *text)
{
	size_t size = strnlen((const char *)text->words, MIN(text->length, PHP_TEXT_BYTES));

	buffer_append(out, text->words, size);
	if (size == PHP_TEXT_BYTES && text->length > size)
		append_text(out, TEXT_ELLIPSIS);
}

bool php_describe(struct target *target, struct script_frame frame, struct cursor code,
		  struct description *out)
{
	AUTO(buffer_release) struct buffer name = { 0 };
	AUTO(buffer_release) struct buffer path = { 0 };
	struct php_code copy;

	if (!cursor_read(&code, &copy, sizeof(copy)) || (!copy.name.length && !copy.file.length))
		return false;
	if (copy.class.length) {
		append_name(&name, &copy.class);
		append_text(&name, "::");
	}
	append_name(&name, &copy.name);
	buffer_string(&name, copy.name.length ? "" : TOP_LEVEL);
	if (!copy.file.length) {
		description_add(out, (struct source_frame){ .name = (char *)name.bytes });
		return true;
	}
	append_text(&path, copy.file.length > PHP_TEXT_BYTES ? TEXT_ELLIPSIS : "");
	buffer_append(&path, copy.file.words, MIN(copy.file.length, PHP_TEXT_BYTES));
	buffer_u8(&path, 0);
	description_add_in_file(out, (char *)name.bytes, (char *)path.bytes,
				frame.detail <= INT32_MAX ? frame.detail : 0);
	return true;
}
