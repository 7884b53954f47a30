#include "formats/perf_script/perf_script.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/text.h"
#include "formats/shown.h"
#include "query/coverage.h"
#include "query/moment.h"

struct writer {
	FILE *out;
	struct profile *profile;
	const char *event;
	int64_t boot_ms;
	uint32_t *lines; /* By frame, once known: a string of the profile. */
};

static void write_time(const struct writer *writer, int width, int64_t time_ms)
{
	int64_t since_boot = time_ms - writer->boot_ms;

	fprintf(writer->out, "%*" PRId64 ".%03" PRId64 "000", width, since_boot / MS_PER_SECOND,
		since_boot % MS_PER_SECOND);
}

/* Perf's own line, which ties its clock to the wall's. */
static void write_reference(const struct writer *writer, int64_t time_ms)
{
	int micros = (int)(time_ms % MS_PER_SECOND) * 1000;

	fprintf(writer->out, "# reference time: %s.%06d = %" PRId64 ".%06d (TOD) = ",
		moment_format(time_ms, "%F %T").text, micros, time_ms / MS_PER_SECOND, micros);
	write_time(writer, 0, time_ms);
	fputs("000 (monotonic)\n", writer->out);
}

/* Cores are CPU time over the time recorded, so an import needs that too. */
static void write_recorded(const struct writer *writer, const struct query_result *result)
{
	AUTO(array_release) coverage_list coverage = coverage_of_result(result);

	array_for_each(stretch, &coverage) {
		fputs("# recorded : ", writer->out);
		write_time(writer, 0, stretch->since_ms);
		fputs(" to ", writer->out);
		write_time(writer, 0, stretch->until_ms);
		fputc('\n', writer->out);
	}
}

/* Other tools know JIT code by the path of its perf map. */
static char *image_path(const struct profile *profile, uint32_t image)
{
	static const char jit[] = "[JIT] tid ";
	const char *path = profile_string(profile, profile_image(profile, image)->path);

	if (strncmp(path, jit, strlen(jit)) == 0)
		return string_format("/tmp/perf-%s.map", path + strlen(jit));
	return string_copy(*path ? path : "[unknown]");
}

static uint32_t add_frame_line(struct profile *profile, const struct profile_frame *frame)
{
	const struct profile_function *function = profile_function(profile, frame->function);
	AUTO(memory_release)
	char *path = frame->inlined ? string_copy("inlined") : image_path(profile, function->image);
	AUTO(memory_release) char *line = NULL;

	/* Unnamed code goes by its function's start, so that a reader sees one function. */
	if (function->name)
		line = string_format("%16" PRIx64 " %s+0x%" PRIx32 " (%s)",
				     function->address + frame->offset,
				     profile_string(profile, function->name), frame->offset, path);
	else
		line = string_format("%16" PRIx64 " [unknown] (%s)", function->address, path);
	return shown_text(profile, line);
}

static void write_stack(struct writer *writer, uint32_t stack)
{
	struct profile *profile = writer->profile;

	for (; !stack_is_root(stack); stack = profile_stack(profile, stack)->parent) {
		uint32_t frame = profile_stack(profile, stack)->frame;

		if (!writer->lines[frame])
			writer->lines[frame] =
				add_frame_line(profile, profile_frame(profile, frame));
		fputc('\t', writer->out);
		fputs(profile_string(profile, writer->lines[frame]), writer->out);
		fputc('\n', writer->out);
	}
	if (stack != ROOT_WHOLE)
		fprintf(writer->out, "\t%16x [truncated] ([unknown])\n", 0);
	fputc('\n', writer->out);
}

static void write_sample(struct writer *writer, const struct sample *sample, uint64_t period)
{
	const struct profile_thread *thread = profile_thread(writer->profile, sample->thread);
	AUTO(memory_release)
	char *name = text_escape(profile_string(writer->profile, thread->name));

	/* A name must not turn its line into a comment. */
	fprintf(writer->out, "%s%s %5" PRIu32 "/%-5" PRIu32 " ", *name == '#' ? " " : "",
		shown_name(name), thread->pid, thread->tid);
	if (sample->cpu != CPU_UNKNOWN)
		fprintf(writer->out, "[%03" PRIu32 "] ", sample->cpu);
	write_time(writer, 5, sample->time_ms);
	fprintf(writer->out, ": %10" PRIu64 " %s: \n", period, writer->event);
	write_stack(writer, sample->stack);
}

void perf_script_write(FILE *out, const struct query_result *result)
{
	const struct query_summary *summary = &result->summary;
	AUTO(memory_release) char *event = text_escape(summary->stream.event);
	AUTO(memory_release)
	uint32_t *lines = memory_allocate(result->profile->frames.count, sizeof(*lines));
	struct writer writer = { out, result->profile, event, .lines = lines };

	shown_write_host(out, summary);
	shown_write_summary(out, summary);
	if (!result->samples.count)
		return;

	int64_t first_ms = result->samples.items[0].time_ms;

	if (result->intervals.count)
		first_ms = MIN(first_ms, result->intervals.items[0].since_ms);
	/* The samples may go back beyond the last boot, and times cannot be negative. */
	writer.boot_ms = MIN(summary->stream.boot_ms, first_ms);
	write_reference(&writer, first_ms);
	write_recorded(&writer, result);
	fprintf(out, "# lost samples : %" PRIu64 "\n#\n", summary->lost);
	array_for_each(sample, &result->samples) {
		for (uint64_t i = 0; i < sample->count && !ferror(out); i++)
			write_sample(&writer, sample,
				     sample->weight / sample->count +
					     (i < sample->weight % sample->count));
	}
}
