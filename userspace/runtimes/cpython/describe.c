/* Names a Python frame from the copy of its code object, and finds the line that it was running. */
#include "base/memory.h"
#include "runtimes/common/wide_text.h"
#include "runtimes/cpython/cpython.h"

/* The forms of a line table's entries, as in enum _PyCodeLocationInfoKind. */
enum {
	FORM_SAME_LINE = 10, /* The two that follow are one and two lines further on. */
	FORM_NO_COLUMNS = 13,
	FORM_LONG = 14,
	FORM_NO_LINE = 15,
	/* Only the first byte of an entry has this bit. */
	ENTRY_START = 0x80,
	LARGEST_LINE_TABLE = 16 << 20,
};

/* Six bits a byte, the lowest first, with the sign in the lowest bit of all. */
static bool read_line_change(struct cursor *in, int64_t *out)
{
	uint64_t value = 0;
	uint8_t byte;

	for (unsigned shift = 0; shift < 36 && cursor_u8(in, &byte); shift += 6) {
		value |= (uint64_t)(byte & 0x3f) << shift;
		if (!(byte & 0x40)) {
			*out = value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
			return true;
		}
	}
	return false;
}

/* Returns false if @table ends before @instruction. */
static bool find_line(struct cursor table, int64_t line, uint64_t instruction, uint32_t *out)
{
	uint64_t end = 0;

	for (uint8_t byte; cursor_u8(&table, &byte);) {
		if (!(byte & ENTRY_START))
			continue;

		unsigned form = byte >> 3 & 0xf;
		int64_t change =
			form > FORM_SAME_LINE && form < FORM_NO_COLUMNS ? form - FORM_SAME_LINE : 0;

		if ((form == FORM_NO_COLUMNS || form == FORM_LONG) &&
		    !read_line_change(&table, &change))
			return false;
		line += change;
		end += (byte & 7) + 1;
		if (instruction < end) {
			*out = form == FORM_NO_LINE || line < 0 || line > INT32_MAX ? 0 : line;
			return true;
		}
	}
	return false;
}

/* The rest of a long table is read from the process, if its start is still there. */
static uint32_t running_line(struct target *target, const struct python_code *code,
			     struct cursor copied, uint64_t instruction)
{
	int64_t first_line = (uint32_t)code->first_line;
	uint32_t line = 0;

	if (find_line(copied, first_line, instruction, &line) ||
	    code->line_table_size <= copied.left || code->line_table_size > LARGEST_LINE_TABLE)
		return line;

	AUTO(memory_release) uint8_t *table = memory_allocate(code->line_table_size, 1);

	if (target_read(target, code->line_table_address, table, code->line_table_size) &&
	    memcmp(table, copied.at, copied.left) == 0)
		find_line(cursor_over(table, code->line_table_size), first_line, instruction,
			  &line);
	return line;
}

static bool decode(const struct python_text *text, bool is_path, struct buffer *out)
{
	if (text->size > PYTHON_TEXT_BYTES ||
	    (text->width != TEXT_LATIN_1 && text->width != TEXT_UCS_2 && text->width != TEXT_UCS_4))
		return false;
	if (text->is_cut && is_path)
		buffer_append(out, TEXT_ELLIPSIS, strlen(TEXT_ELLIPSIS));
	wide_text_append(out, cursor_over(text->words, text->size), text->width);
	buffer_string(out, text->is_cut && !is_path ? TEXT_ELLIPSIS : "");
	return true;
}

bool cpython_describe(struct target *target, struct script_frame frame, struct cursor code,
		      struct description *out)
{
	AUTO(buffer_release) struct buffer name = { 0 };
	AUTO(buffer_release) struct buffer path = { 0 };
	struct python_code copy;

	if (!cursor_read(&code, &copy, offsetof(struct python_code, line_table)) ||
	    !decode(&copy.name, false, &name) || !decode(&copy.file, true, &path))
		return false;
	description_add_in_file(out, (char *)name.bytes, (char *)path.bytes,
				frame.detail ? running_line(target, &copy, code, frame.detail - 1)
					     : 0);
	return true;
}
