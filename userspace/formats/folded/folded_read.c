#include "formats/folded/folded.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "formats/lines.h"
#include "profile/languages.h"
#include "profile/names.h"
#include "profile/resolver.h"

enum {
	/* No file has code in its headers, so "name+0x1c" is a function and an offset within it. */
	LEAST_CODE_ADDRESS = 0x400
};

static const char blanks[] = " \t";

/* Cuts the mark of its kind off @name. Returns the kind, and sets *image to the image's path. */
static enum image_kind cut_kind(char *name, const char **image)
{
	if (import_cut_suffix(name, "_[k]")) {
		*image = "[kernel.kallsyms]";
		return IMAGE_KERNEL;
	}
	if (import_cut_suffix(name, "_[j]")) {
		*image = "[JIT]";
		return IMAGE_JIT;
	}

	const struct language *language = language_of_function(name);

	*image = language ? language->image : "";
	return language ? language->kind : IMAGE_NATIVE;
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
	struct profile_frame frame = { .inlined = import_cut_suffix(name, "_[i]") };
	struct profile_function function = { 0 };
	const char *image;
	enum image_kind kind = cut_kind(name, &image);
	bool is_unnamed = kind == IMAGE_JIT ? !strcmp(name, UNNAMED_JIT_CODE)
					    : kind == IMAGE_NATIVE && !strcmp(name, "[unknown]");

	if (kind != IMAGE_SCRIPT && cut_address(name, &function.address))
		image = name;
	else if (!is_unnamed)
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

/* Where the count at the end of @line starts, or NULL. It may be written as 12, 30.5 or 1e+06. */
static char *find_count(char *line)
{
	char *start = line + strlen(line), *end;

	while (start > line && !strchr(blanks, start[-1]))
		start--;
	if (start == line || strchr("+-", *start) || start[strspn(start, "0123456789.eE+-")])
		return NULL;
	return strtold(start, &end) >= 0 && !*end ? start : NULL;
}

static bool cut_count(char *line, long double *count)
{
	char *start = find_count(line);

	if (!start)
		return false;
	*count = strtold(start, NULL);
	while (start > line && strchr(blanks, start[-1]))
		start--;
	*start = '\0';
	return true;
}

static bool cut_chosen_count(char *line, enum import_count choice, long double *count)
{
	long double other;

	if (choice == COUNT_FIRST)
		return cut_count(line, &other) && cut_count(line, count);
	return cut_count(line, count) && (choice != COUNT_SECOND || cut_count(line, &other));
}

/* Undoes what folded_write() does to a name that would make its line a comment or an indent. */
static char *unescape_start(char *line)
{
	if (strncmp(line, "\\x23", 4) != 0 && strncmp(line, "\\x20", 4) != 0)
		return line;
	line[3] = line[3] == '3' ? '#' : ' ';
	return line + 3;
}

/* A fraction is kept in the weight, which shares and cores go by. No weight is without a sample. */
static struct error *add_sample(struct import *import, char *fields, long double count)
{
	const char *comm = import->options.comm_first ? strsep(&fields, ";") : "[unknown]";
	uint32_t name = profile_add_string(import->profile, comm);
	long double weight = count * import->stream.period;
	struct sample sample = {
		.time_ms = import->intervals.items[0].since_ms,
		.count = (uint64_t)fminl(fmaxl(roundl(count), 1), 0x1p63L),
		.weight = (uint64_t)fminl(fmaxl(roundl(weight), 1), 0x1p63L),
		.thread = import_add_thread(import,
					    (struct profile_thread){ .comm = name, .name = name }),
		.cpu = CPU_UNKNOWN,
	};

	return add_stack(import, fields, &sample.stack) ?: import_add_sample(import, sample);
}

/* The lines that have something in common. */
struct line_set {
	size_t count;
	size_t first; /* Its number. */
};

struct reader {
	struct import *import;
	size_t stack_lines;
	struct line_set fractions, second_counts;
};

static void line_set_add(struct line_set *set, size_t number)
{
	if (!set->count++)
		set->first = number;
}

static struct error *read_line(struct reader *reader, char *line, size_t number)
{
	struct import *import = reader->import;
	enum import_count choice = import->options.count;
	bool has_frames = strchr(line, ';');
	long double count;

	line += strspn(line, blanks);
	/* A process may have a name that starts with '#', but then no blank follows. */
	if (!*line || (*line == '#' && (!has_frames || strchr(" \t#", line[1]))))
		return NULL;
	if (!cut_chosen_count(line, choice, &count)) {
		struct error *err = error_new(
			"line %zu: expected frames joined by ';', a space and %s, not '%.80s'",
			number, choice >= COUNT_FIRST ? "two counts" : "a count such as 12 or 30.5",
			line);

		return has_frames ? err : import_pass_title(import, err);
	}
	reader->stack_lines += has_frames;
	if (has_frames && choice == COUNT_UNSAID && find_count(line))
		line_set_add(&reader->second_counts, number);
	if (count != floorl(count))
		line_set_add(&reader->fractions, number);

	struct error *err = count > 0 ? add_sample(import, unescape_start(line), count) : NULL;

	return err ? error_wrap(err, "line %zu", number) : NULL;
}

static struct error *finish(const struct reader *reader)
{
	struct import *import = reader->import;
	struct line_set doubtful = reader->second_counts;

	if (doubtful.count && doubtful.count == reader->stack_lines)
		return error_remedy(
			error_new(
				"line %zu has two counts, as every line of a differential file has",
				doubtful.first),
			"choose one with --count first or --count second, or give --count only if "
			"the first is a part of the name");
	if (doubtful.count)
		array_push(&import->notes,
			   string_format("line %zu ends in two numbers (%zu of the lines do); the "
					 "first was taken as a part of the name",
					 doubtful.first, doubtful.count));
	if (reader->fractions.count)
		array_push(&import->notes,
			   string_format("line %zu has a fractional count (%zu of the lines do); "
					 "shares and cores keep the fractions, and numbers of "
					 "samples are rounded, to at least 1",
					 reader->fractions.first, reader->fractions.count));
	return import_check_samples(import);
}

struct error *folded_read(FILE *in, struct import *import)
{
	const struct import_options *options = &import->options;
	AUTO(lines_release) struct lines lines = { in, import->options.progress };
	int64_t since_ms = options->has_time ? options->time_ms : options->now_ms;
	struct reader reader = { .import = import };

	import->stream.period = import_assume_period(import);
	array_push(
		&import->intervals,
		(struct interval){ since_ms, since_ms + (options->duration_ms ?: MS_PER_SECOND) });
	for (;;) {
		char *line;
		struct error *err = lines_next(&lines, &line);

		if (!err && !line)
			return finish(&reader);
		err = err ?: read_line(&reader, line, lines.number);
		if (err)
			return err;
	}
}
