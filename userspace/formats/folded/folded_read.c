#include "formats/folded/folded.h"

#include <string.h>

#include "base/clock.h"
#include "formats/lines.h"
#include "profile/resolver.h"

enum {
	/* No file has code in its headers, so "name+0x1c" is a function and an offset within it. */
	LEAST_CODE_ADDRESS = 0x400
};

static const char blanks[] = " \t";

static enum image_kind cut_kind(char *name)
{
	if (import_cut_suffix(name, "_[k]"))
		return IMAGE_KERNEL;
	if (import_cut_suffix(name, "_[j]"))
		return IMAGE_JIT;

	const char *file = strstr(name, " (");

	return file && (strstr(file, ".py)") || strstr(file, ".py:")) ? IMAGE_PYTHON : IMAGE_NATIVE;
}

/* Whether @name is what we call unnamed code: "libfoo.so+0x1a2b0". If so, leaves its image. */
static bool cut_address(char *name, uint64_t *address)
{
	if (strpbrk(name, "/`:") || !import_cut_offset(name, address))
		return false;
	if (*address >= LEAST_CODE_ADDRESS)
		return true;
	name[strlen(name)] = '+';
	*address = 0;
	return false;
}

static uint32_t add_frame(struct import *import, char *name)
{
	static const char *const images[IMAGE_KINDS] = { [IMAGE_NATIVE] = "",
							 [IMAGE_KERNEL] = "[kernel.kallsyms]",
							 [IMAGE_JIT] = "[JIT]",
							 [IMAGE_PYTHON] = "[python]" };
	struct profile_frame frame = { .inlined = import_cut_suffix(name, "_[i]") };
	struct profile_function function = { 0 };
	enum image_kind kind = cut_kind(name);
	const char *image = images[kind];

	if (kind != IMAGE_PYTHON && cut_address(name, &function.address))
		image = name;
	else if (kind != IMAGE_NATIVE || strcmp(name, "[unknown]") != 0)
		function.name = profile_add_string(import->profile, name);
	function.image = import_add_image(import, image, kind);
	frame.function = profile_add_function(import->profile, function);
	return profile_add_frame(import->profile, frame);
}

static struct error *add_stack(struct import *import, char *fields, uint32_t *out)
{
	AUTO(array_release) frame_list frames = { 0 };
	uint32_t stack = ROOT_WHOLE;

	for (char *name; (name = strsep(&fields, ";"));) {
		if (frames.count >= IMPORT_DEPTH_LIMIT)
			return error_new("over the limit of %d frames", IMPORT_DEPTH_LIMIT);
		if (strcmp(name, "[truncated]") == 0)
			stack = ROOT_TRUNCATED;
		else if (*name)
			array_push(&frames, add_frame(import, name));
	}
	array_for_each(frame, &frames)
		stack = profile_add_stack(import->profile, (struct profile_stack){ stack, *frame });
	*out = stack;
	return NULL;
}

/* Cuts the final count off @line. Some tools write a whole number as "12.0". */
static bool cut_count(char *line, uint64_t *count)
{
	char *start = line + strlen(line);

	while (start > line && !strchr(blanks, start[-1]))
		start--;

	size_t digits = strcspn(start, ".");
	const char *fraction = start + digits + (start[digits] == '.');

	if (start == line || fraction[strspn(fraction, "0")] ||
	    !import_parse_number(start, digits, 10, count))
		return false;
	while (start > line && strchr(blanks, start[-1]))
		start--;
	*start = '\0';
	return true;
}

static struct error *add_sample(struct import *import, char *fields, uint64_t count)
{
	const char *comm = import->options.comm_first ? strsep(&fields, ";") : "[unknown]";
	uint32_t name = profile_add_string(import->profile, comm);
	struct sample sample = {
		.time_ms = import->intervals.items[0].since_ms,
		.count = count,
		.thread = import_add_thread(import,
					    (struct profile_thread){ .comm = name, .name = name }),
		.cpu = CPU_UNKNOWN,
	};

	return add_stack(import, fields, &sample.stack)
		       ?: import_add_sample(import, sample, import->stream.period);
}

static struct error *read_line(struct import *import, char *line, size_t number)
{
	bool has_frames = strchr(line, ';');
	uint64_t count;

	line += strspn(line, blanks);
	/* A process may have a name that starts with '#', but then no blank follows. */
	if (!*line || (*line == '#' && (!has_frames || strchr(" \t#", line[1]))))
		return NULL;
	if (!cut_count(line, &count)) {
		struct error *err = error_new("line %zu: expected frames joined by ';', a space "
					      "and a whole count, not '%.80s'",
					      number, line);

		return has_frames ? err : import_pass_title(import, err);
	}

	struct error *err = count ? add_sample(import, line, count) : NULL;

	return err ? error_wrap(err, "line %zu", number) : NULL;
}

struct error *folded_read(FILE *in, struct import *import)
{
	const struct import_options *options = &import->options;
	AUTO(lines_release) struct lines lines = { in, import->options.progress };
	int64_t since_ms = options->has_time ? options->time_ms : options->now_ms;

	import->stream.period = import_assume_period(import);
	array_push(
		&import->intervals,
		(struct interval){ since_ms, since_ms + (options->duration_ms ?: MS_PER_SECOND) });
	for (;;) {
		char *line;
		struct error *err = lines_next(&lines, &line);

		if (!err && !line)
			return import_check_samples(import);
		err = err ?: read_line(import, line, lines.number);
		if (err)
			return err;
	}
}
