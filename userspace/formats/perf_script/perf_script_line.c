/*
 * Nothing is quoted, and a comm may hold spaces, digits and colons. So a sample's line is read
 * outwards from its time stamp, and without one, by the widths that perf pads its numbers to.
 */
#include "formats/perf_script/perf_script_line.h"

#include <ctype.h>
#include <string.h>

#include "base/clock.h"
#include "formats/import.h"

enum {
	/* A comm's 15 bytes hold 8 words, and a few fields follow it. */
	WORD_LIMIT = 20,
	PERIOD_WIDTH = 11,
	ADDRESS_WIDTH = 17,
};

static const char blanks[] = " \t";

struct word {
	size_t start, length;
	size_t width; /* With the blanks before it. */
};

struct words {
	const char *line;
	struct word at[WORD_LIMIT];
	int count;
};

static void split_words(const char *line, struct words *words)
{
	words->line = line;
	words->count = 0;
	for (size_t end = 0; words->count < WORD_LIMIT;) {
		size_t start = end + strspn(line + end, blanks);
		size_t length = strcspn(line + start, blanks);

		if (!length)
			break;
		words->at[words->count++] = (struct word){ start, length, start + length - end };
		end = start + length;
	}
}

static const char *word_text(const struct words *words, int index)
{
	return words->line + words->at[index].start;
}

static bool word_ends_in(const struct words *words, int index, char last)
{
	return word_text(words, index)[words->at[index].length - 1] == last;
}

static bool word_number(const struct words *words, int index, unsigned base, uint64_t *out)
{
	return index >= 0 && index < words->count &&
	       import_parse_number(word_text(words, index), words->at[index].length, base, out);
}

bool perf_line_parse_seconds(const char *text, uint64_t length, int64_t *nanoseconds)
{
	const char *point = memchr(text, '.', length);
	uint64_t seconds, fraction;

	if (!point || !import_parse_number(text, point - text, 10, &seconds) ||
	    seconds > UINT32_MAX)
		return false;

	size_t digits = length - (point + 1 - text);

	if (digits > 9 || !import_parse_number(point + 1, digits, 10, &fraction))
		return false;
	for (; digits < 9; digits++)
		fraction *= 10;
	*nanoseconds = (int64_t)(seconds * NS_PER_SECOND + fraction);
	return true;
}

/* Returns the index of the time stamp, or -1. */
static int find_time(const struct words *words, int64_t *time_ns)
{
	int found = -1;

	for (int i = 0; i < words->count; i++) {
		if (!word_ends_in(words, i, ':') ||
		    !perf_line_parse_seconds(word_text(words, i), words->at[i].length - 1, time_ns))
			continue;
		found = i;
		/* Perf prints six decimals or nine. With fewer, this may be part of the comm. */
		if (words->at[i].length > 8)
			break;
	}
	return found;
}

bool perf_line_has_time(const char *line)
{
	struct words words;
	int64_t time_ns;

	split_words(line, &words);
	return find_time(&words, &time_ns) >= 0;
}

/* Perf prints -1 for a task that it does not know. */
static bool parse_id(const char *text, size_t length, uint32_t *out)
{
	uint64_t id = 0;

	if (!(length == 2 && strncmp(text, "-1", 2) == 0) &&
	    (!import_parse_number(text, length, 10, &id) || id > UINT32_MAX))
		return false;
	*out = id;
	return true;
}

static bool parse_cpu(const struct words *words, int index, uint32_t *cpu)
{
	const char *text = word_text(words, index);

	return text[0] == '[' && word_ends_in(words, index, ']') &&
	       parse_id(text + 1, words->at[index].length - 2, cpu);
}

static bool parse_task(const struct words *words, int index, struct sample_line *out)
{
	const char *text = word_text(words, index), *end = text + words->at[index].length;
	const char *slash = memchr(text, '/', end - text), *tid_text = slash ? slash + 1 : text;
	uint32_t pid, tid;

	if (!parse_id(text, (slash ?: end) - text, &pid) ||
	    !parse_id(tid_text, end - tid_text, &tid))
		return false;
	out->pid = pid;
	out->tid = tid;
	return out->has_tid = true;
}

/* The field "misc": the processor's mode. */
static bool is_mode(const struct words *words, int index)
{
	return words->at[index].length == 1 && strchr("KUHGg", *word_text(words, index));
}

/* Reads the words before @end from right to left. Returns how many are left for the comm. */
static int parse_before(const struct words *words, int end, struct sample_line *out)
{
	if (end > 1 && is_mode(words, end - 1))
		end--;
	if (end && parse_cpu(words, end - 1, &out->cpu))
		end--;
	if (end && parse_task(words, end - 1, out))
		end--;
	return end;
}

/* In a line with no time stamp, the index at which the period, the event or the frame starts. */
static int find_tail(const struct words *words)
{
	uint64_t number;

	for (int i = 0; i < words->count; i++) {
		size_t width = words->at[i].width;

		if ((width >= ADDRESS_WIDTH && word_number(words, i, 16, &number)) ||
		    (i && width >= PERIOD_WIDTH && word_number(words, i, 10, &number)) ||
		    (i && word_ends_in(words, i, ':')))
			return i;
	}
	return words->count;
}

/* Reads the period and the event from @next on. Returns the index of the word after them. */
static int parse_after(char *line, const struct words *words, int next, struct sample_line *out)
{
	bool before_event = next + 1 < words->count && word_ends_in(words, next + 1, ':');

	if (next < words->count && (before_event || words->at[next].width < ADDRESS_WIDTH) &&
	    word_number(words, next, 10, &out->period)) {
		out->has_period = true;
		next++;
	}
	if (next < words->count && word_ends_in(words, next, ':')) {
		out->event = word_text(words, next);
		line[words->at[next].start + words->at[next].length - 1] = '\0';
		next++;
	}
	return next;
}

void perf_line_split_sample(char *line, struct sample_line *out)
{
	char *end = line + strlen(line);
	struct words words;

	*out = (struct sample_line){ .comm = "", .cpu = CPU_UNKNOWN };
	split_words(line, &words);

	int time = find_time(&words, &out->time_ns);
	int middle = time < 0 ? find_tail(&words) : time;
	int comm_words = parse_before(&words, middle, out);
	int rest = parse_after(line, &words, middle + (time >= 0), out);

	out->has_time = time >= 0;
	out->rest = rest < words.count ? line + words.at[rest].start : end;
	if (comm_words) {
		out->comm = word_text(&words, 0);
		line[words.at[comm_words - 1].start + words.at[comm_words - 1].length] = '\0';
	}
}

/* Whether the text from @start to @end can only be a whole symbol field. */
static bool ends_symbol(const char *start, const char *end)
{
	static const char unknown[] = "[unknown]";
	const char *digits = end;

	if (end - start == sizeof(unknown) - 1 && strncmp(start, unknown, end - start) == 0)
		return true;
	while (digits > start && isxdigit((unsigned char)digits[-1]))
		digits--;
	return digits < end && digits - start > 3 && strncmp(digits - 3, "+0x", 3) == 0;
}

/* Cuts the path off @text, which starts with a blank. Symbols and paths both may hold brackets. */
static char *cut_path(char *text)
{
	size_t length = strlen(text);
	const char *symbol = text + strspn(text, blanks);

	if (!length || text[length - 1] != ')')
		return NULL;
	for (char *open = text + length - 1; open > text; open--) {
		if (*open != '(' || !strchr(blanks, open[-1]))
			continue;

		char *end = open;

		while (end > text && strchr(blanks, end[-1]))
			end--;
		if (open[1] == '/' || open[1] == '[' || end == text || ends_symbol(symbol, end)) {
			text[length - 1] = *end = '\0';
			return open + 1;
		}
	}
	return NULL;
}

static char *if_known(char *field)
{
	return field && *field && strcmp(field, "[unknown]") != 0 ? field : NULL;
}

bool perf_line_split_frame(char *line, struct frame_line *out)
{
	line += strspn(line, blanks);

	size_t digits = strcspn(line, blanks);
	char *text = line + digits;

	*out = (struct frame_line){ 0 };
	if (!import_parse_number(line, digits, 16, &out->address))
		return false;
	out->is_inlined = import_cut_suffix(text, " (inlined)");

	char *path = cut_path(text);

	out->is_closed = path || out->is_inlined;
	out->is_open = !out->is_closed && (strstr(text, " (/") || strstr(text, " (["));
	out->path = if_known(path);
	if (out->path)
		import_cut_suffix(out->path, " (deleted)");
	text += strspn(text, blanks);
	out->has_offset = import_cut_offset(text, &out->offset);
	out->symbol = if_known(text);
	return true;
}
