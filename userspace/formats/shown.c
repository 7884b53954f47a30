#include "formats/shown.h"

#include <inttypes.h>
#include <locale.h>
#include <string.h>
#include <wchar.h>

#include "base/text.h"
#include "query/moment.h"

/* Of the printable ASCII at the start, which is all of nearly every name. */
static size_t plain_length(const char *text)
{
	size_t length = 0;

	while (text[length] >= ' ' && text[length] <= '~')
		length++;
	return length;
}

uint32_t shown_text(struct profile *profile, const char *raw)
{
	if (!raw[plain_length(raw)])
		return profile_add_string(profile, raw);

	AUTO(memory_release) char *text = text_escape(raw);

	return profile_add_string(profile, text);
}

json_t *json_of_name(const char *raw)
{
	AUTO(memory_release) char *text = text_escape(raw);

	return json_string(text);
}

const char *shown_name(const char *name)
{
	return *name ? name : "[unknown]";
}

static size_t wide_width(const char *text)
{
	static locale_t utf8;
	size_t length = strlen(text);
	AUTO(memory_release) wchar_t *wide = memory_allocate(length + 1, sizeof(*wide));

	if (!utf8)
		utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);

	locale_t previous = uselocale(utf8);
	int width = mbstowcs(wide, text, length) == (size_t)-1 ? -1 : wcswidth(wide, length);

	uselocale(previous);
	return width < 0 ? length : (size_t)width;
}

size_t shown_width(const char *text)
{
	size_t plain = plain_length(text);

	return plain + (text[plain] ? wide_width(text + plain) : 0);
}

void shown_write_padded(FILE *out, const char *text, size_t width)
{
	fputs_unlocked(text, out);
	for (size_t used = width ? shown_width(text) : 0; used < width; used++)
		putc_unlocked(' ', out);
}

void shown_write_summary(FILE *out, const struct query_summary *summary)
{
	AUTO(memory_release) char *description = query_summary_describe(summary);

	fprintf(out, "# %s\n", description);
}

static void write_fact(FILE *out, const char *key, const char *raw)
{
	AUTO(memory_release) char *value = text_escape(raw);

	if (*value)
		fprintf(out, "# %s : %s\n", key, value);
}

void shown_write_host(FILE *out, const struct query_summary *summary)
{
	const struct stream *stream = &summary->stream;
	AUTO(memory_release)
	char *event =
		string_format("name = %s, sample_period = %" PRIu64, stream->event, stream->period);

	fputs("# ========\n", out);
	write_fact(out, "captured on   ",
		   moment_format(summary->window.until_ms, "%a %b %e %T %Y").text);
	write_fact(out, "hostname", stream->host);
	write_fact(out, "os release", stream->kernel);
	write_fact(out, "stacklog version", STACKLOG_VERSION);
	write_fact(out, "arch", stream->architecture);
	if (stream->cpus)
		fprintf(out, "# nrcpus online : %" PRIu32 "\n", stream->cpus);
	write_fact(out, "cpudesc", stream->processor);
	if (stream->memory_bytes)
		fprintf(out, "# total memory : %" PRIu64 " kB\n", stream->memory_bytes / 1024);
	write_fact(out, "event", event);
	fputs("# ========\n#\n", out);
}
