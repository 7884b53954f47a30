/* Names a Ruby frame from the texts that the sampler copied, as Ruby 3.4's backtraces do. */
#include <fnmatch.h>

#include "base/memory.h"
#include "runtimes/common/wide_text.h"
#include "runtimes/ruby/ruby.h"

#define INTERNAL_PREFIX "<internal:"

enum {
	FIRST_OUTSIDE_ASCII = 0x80,
	UTF_8_CONTINUATION_MASK = 0xc0,
};

struct texts {
	struct buffer by_role[RUBY_TEXT_ROLES];
};

static void texts_release(struct texts *texts)
{
	for (size_t i = 0; i < RUBY_TEXT_ROLES; i++)
		buffer_release(&texts->by_role[i]);
}

/* Drops the character at the cut, which may be only a part of one. */
static void trim_cut(struct cursor *text, bool at_start)
{
	while (text->left && (text->at[at_start ? 0 : text->left - 1] & UTF_8_CONTINUATION_MASK) ==
				     FIRST_OUTSIDE_ASCII) {
		text->at += at_start;
		text->left--;
	}
	if (!at_start && text->left && text->at[text->left - 1] >= FIRST_OUTSIDE_ASCII)
		text->left--;
}

/* A helper cannot load iconv's converters, so a byte of an older encoding is shown as \xNN. */
static void append_text(struct buffer *out, struct cursor text, const struct ruby_text_head *head)
{
	bool is_path = head->role == RUBY_TEXT_PATH;
	char escape[sizeof("\\xNN")];

	if (head->is_cut)
		trim_cut(&text, is_path);
	if (head->is_cut && is_path)
		buffer_append(out, TEXT_ELLIPSIS, strlen(TEXT_ELLIPSIS));
	for (uint8_t byte; cursor_u8(&text, &byte);) {
		if (byte &&
		    (byte < FIRST_OUTSIDE_ASCII || head->encoding <= RUBY_ENCODING_US_ASCII))
			buffer_u8(out, byte);
		else
			buffer_append(out, escape, sprintf(escape, "\\x%02x", byte));
	}
	buffer_string(out, head->is_cut && !is_path ? TEXT_ELLIPSIS : "");
}

static bool read_text(struct target *target, struct cursor *code, struct texts *out)
{
	struct ruby_text_head head;
	uint8_t bytes[RUBY_TEXT_BYTES];
	uint64_t address;

	if (!cursor_read(code, &head, sizeof(head)) || head.role >= RUBY_TEXT_ROLES ||
	    head.size > sizeof(bytes))
		return false;

	bool is_read =
		head.is_in_file
			? cursor_u64(code, &address) && cursor_skip(code, ARCH_WORD) &&
				  target_read(target, target->bias + address, bytes, head.size)
			: cursor_read(code, bytes, head.size) &&
				  cursor_skip(code, -(size_t)head.size % ARCH_WORD);

	if (is_read)
		append_text(&out->by_role[head.role], cursor_over(bytes, head.size), &head);
	return is_read;
}

/*
 * A file that Ruby hides from warnings has a path like "<internal:/usr/lib/ruby/name.rb>", and
 * evaluated code has one like "(eval at /app/name.rb:12)". Their last component would be garbled.
 */
static char *plain_path(const char *path)
{
	const char *last = basename(path);
	int length = (int)strlen(path);

	if (fnmatch(INTERNAL_PREFIX "/*>", path, 0) == 0)
		return string_format("%.*s", length - 1 - (int)strlen(INTERNAL_PREFIX),
				     path + strlen(INTERNAL_PREFIX));
	if (fnmatch("(eval at */*)", path, 0) == 0)
		return string_format("eval at %.*s", (int)strlen(last) - 1, last);
	if (fnmatch("(eval*)", path, 0) == 0)
		return string_format("%.*s", length - 2, path + 1);
	return string_copy(path);
}

/* Puts the class before the method's own name, as in "block in Cart#total". */
static char *qualify(const struct texts *texts)
{
	const char *label = (char *)texts->by_role[RUBY_TEXT_LABEL].bytes, *name = label;
	const char *singleton = (char *)texts->by_role[RUBY_TEXT_SINGLETON].bytes;
	const char *class = singleton ?: (char *)texts->by_role[RUBY_TEXT_CLASS].bytes;

	/* What is inside an anonymous module has a name with an address, which no other run has. */
	if (!class || *class == '#')
		return string_copy(label);
	for (const char *at; (at = strstr(name, " in "));)
		name = at + strlen(" in ");
	return string_format("%.*s%s%c%s", (int)(name - label), label, class, singleton ? '.' : '#',
			     name);
}

bool ruby_describe(struct target *target, struct script_frame frame, struct cursor code,
		   struct description *out)
{
	AUTO(texts_release) struct texts texts = { 0 };

	while (code.left) {
		if (!read_text(target, &code, &texts))
			return false;
	}
	if (!texts.by_role[RUBY_TEXT_LABEL].size)
		return false;

	AUTO(memory_release) char *name = qualify(&texts);
	const char *raw_path = (char *)texts.by_role[RUBY_TEXT_PATH].bytes;
	AUTO(memory_release) char *path = raw_path ? plain_path(raw_path) : NULL;

	if (path)
		description_add_in_file(out, name, path, frame.detail);
	else
		description_add(out, (struct source_frame){ .name = name });
	return true;
}
