#include "formats/lines.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
	PROGRESS_LINES = 1 << 17
};

/* Reads up to a line end, a NUL or the limit, and returns the byte at which it stopped. */
static int read_line(FILE *file, struct buffer *text)
{
	int byte;

	text->size = 0;
	while ((byte = getc_unlocked(file)) > 0 && byte != '\n' && byte != '\r' &&
	       text->size <= LINE_LIMIT) {
		if (text->size < text->capacity)
			text->bytes[text->size++] = byte;
		else
			buffer_u8(text, byte);
	}
	if (byte == '\r') {
		int next = getc_unlocked(file);

		if (next != '\n')
			ungetc(next, file);
	}
	return byte;
}

static void tell_progress(const struct lines *lines)
{
	struct stat status;

	if (!fstat(fileno(lines->file), &status) && S_ISREG(status.st_mode) && status.st_size)
		lines->progress((double)ftello(lines->file) / (double)status.st_size);
}

struct error *lines_next(struct lines *lines, char **out)
{
	struct buffer *text = &lines->text;
	int end = read_line(lines->file, text);

	*out = NULL;
	if (end == EOF && ferror(lines->file))
		return error_os(errno, "reading");
	if (end == EOF && !text->size)
		return NULL;
	lines->lacks_end = end == EOF;
	if (lines->number++ % PROGRESS_LINES == 0 && lines->progress)
		tell_progress(lines);
	if (!end)
		return error_new("line %zu has a NUL byte, so this is not UTF-8 text; run a "
				 "perf.data through perf script, unpack a compressed file, or "
				 "convert UTF-16 with iconv",
				 lines->number);
	if (text->size > LINE_LIMIT)
		return error_new("line %zu is over the limit of %d MiB", lines->number,
				 LINE_LIMIT >> 20);
	while (text->size && isspace(text->bytes[text->size - 1]))
		text->size--;
	buffer_u8(text, 0);
	*out = (char *)text->bytes;
	/* On any line, because files get joined with cat. */
	if (strncmp(*out, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		*out += strlen(BYTE_ORDER_MARK);
	return NULL;
}

void lines_release(struct lines *lines)
{
	if (lines->progress)
		lines->progress(1);
	buffer_release(&lines->text);
}
