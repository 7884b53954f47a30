#include "formats/shown.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"

uint32_t shown_text(struct profile *profile, const char *raw)
{
	AUTO(memory_release) char *text = text_escape(raw);

	return profile_add_string(profile, text);
}

size_t shown_width(const char *text)
{
	size_t width = 0;

	for (; *text; text++)
		width += (*text & 0xc0) != 0x80;
	return width;
}

void shown_write_padded(FILE *out, const char *text, size_t width)
{
	fputs(text, out);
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
	time_t end = summary->window.until_ms / MS_PER_SECOND;
	AUTO(memory_release)
	char *event =
		string_format("name = %s, sample_period = %" PRIu64, stream->event, stream->period);
	struct tm calendar;
	char date[64] = "";

	if (localtime_r(&end, &calendar))
		strftime(date, sizeof(date), "%a %b %e %T %Y", &calendar);
	fputs("# ========\n", out);
	write_fact(out, "captured on   ", date);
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
