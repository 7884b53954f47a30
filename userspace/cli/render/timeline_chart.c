#include "cli/render/timeline_chart.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "cli/render/columns.h"
#include "cli/render/terminal.h"
#include "query/moment.h"

/* Marks differ in shape as well as colour, so that a pasted chart can still be read. */
static const struct mark {
	char shape;
	enum style style;
} marks[] = {
	{ '#', STYLE_RED },    { '=', STYLE_BLUE },    { '+', STYLE_GREEN },
	{ 'o', STYLE_YELLOW }, { 'x', STYLE_MAGENTA }, { '.', STYLE_FAINT },
};

enum {
	WIDEST_BAR = 40,
	NARROWEST_BAR = 10,
	/* The cores, the bar's ends, and a process's name with its cores and the peak's mark. */
	BESIDE_BAR = 43,
	OTHERS = COUNT_OF(marks) - 1,
};

struct ranked_group {
	struct group group;
	uint64_t weight;
};

struct chart {
	const struct series *series;
	const struct grouping *grouping;
	const struct timeline_extras *extras;
	const struct unit *unit;
	size_t peak;       /* Past the last step if there are no samples. */
	double full_cores; /* What a whole bar stands for. */
	int bar_width;
	const char *time_format;
	struct intern ranking; /* Sorted, heaviest first, and so no longer searchable. */
};

static int heaviest_first(const void *left, const void *right)
{
	return COMPARE(((const struct ranked_group *)right)->weight,
		       ((const struct ranked_group *)left)->weight);
}

static void rank_groups(struct chart *chart)
{
	array_for_each(part, &chart->series->parts) {
		struct ranked_group *sum =
			intern_get(&chart->ranking, &(struct ranked_group){ part->group });

		sum->weight += part->amount.weight;
	}
	if (chart->ranking.count)
		qsort(chart->ranking.items, chart->ranking.count, sizeof(struct ranked_group),
		      heaviest_first);
}

static size_t mark_of(const struct chart *chart, struct group group)
{
	for (uint32_t rank = 0; rank < OTHERS && rank < chart->ranking.count; rank++) {
		if (!memcmp(intern_at(&chart->ranking, rank), &group, sizeof(group)))
			return rank;
	}
	return OTHERS;
}

static const char *choose_time_format(const struct series *series)
{
	struct window window = series->summary.window;
	bool many_days = window.until_ms - window.since_ms > 86400 * MS_PER_SECOND;

	if (moment_zone_offset(window.since_ms) != moment_zone_offset(window.until_ms))
		return many_days ? "%F %T %z" : "%T %z";
	return many_days ? "%F %T" : "%T";
}

static int choose_bar_width(int time_width)
{
	int columns = terminal_size().ws_col;

	return columns ? MIN(MAX(columns - time_width - BESIDE_BAR, NARROWEST_BAR), WIDEST_BAR)
		       : WIDEST_BAR;
}

static void print_time(const struct chart *chart, int64_t moment)
{
	fputs(moment_format(moment, chart->time_format).text, stdout);
	if (chart->series->step_ms % MS_PER_SECOND)
		printf(".%03d", (int)(moment - moment_floor(moment, MS_PER_SECOND)));
}

static void print_mark(size_t mark, int width)
{
	fputs(terminal_style(marks[mark].style), stdout);
	while (width--)
		putchar(marks[mark].shape);
	fputs(terminal_style(STYLE_PLAIN), stdout);
}

static void print_bar(const struct chart *chart, const struct series_step *step)
{
	uint64_t weights[COUNT_OF(marks)] = { 0 }, sum = 0;
	/* A sliver of a step can be higher than the peak. */
	double full = fmax(chart->full_cores, series_cores(step, step->amount.weight));
	int drawn = 0;

	for (size_t i = 0; i < step->part_count; i++)
		weights[mark_of(chart, step->parts[i].group)] += step->parts[i].amount.weight;
	for (size_t mark = 0; mark < COUNT_OF(marks); mark++) {
		sum += weights[mark];

		int end = sum ? (int)lround(chart->bar_width * series_cores(step, sum) / full) : 0;

		if (end > drawn)
			print_mark(mark, end - drawn);
		drawn = end;
	}
	printf("%*s|", chart->bar_width - drawn, "");
}

static void print_step(const struct chart *chart, size_t index)
{
	const struct series_step *step = &chart->series->steps.items[index];
	int64_t length = step->window.until_ms - step->window.since_ms;
	double scale = chart->unit->rate_in_text;

	print_time(chart, step->window.since_ms);
	printf(" %7.2f", scale * series_cores(step, step->amount.weight));
	timeline_extras_print_figures(chart->extras, index);
	fputs(" |", stdout);
	print_bar(chart, step);
	if (step->part_count) {
		AUTO(memory_release)
		char *name = columns_describe(chart->grouping, step->parts->group);

		printf(" %s (%.2f)", name, scale * series_cores(step, step->parts->amount.weight));
	}
	timeline_extras_print_causes(chart->extras, index);
	if (series_step_has_burst(step))
		printf("  [burst of %.2f at %s]", scale * series_step_peak(step),
		       moment_format(step->peak_since_ms, "%T").text);
	if (step->recorded_ms * 100 < length * 95)
		printf("  [%" PRId64 "%% recorded]", MAX(100 * step->recorded_ms / length, 1));
	if (step->lost)
		printf("  [%" PRIu64 " lost]", step->lost);
	if (index == chart->peak)
		printf("  %s<- peak%s", terminal_style(STYLE_BOLD), terminal_style(STYLE_PLAIN));
	putchar('\n');
}

/* One line stands for the whole gap. Returns its last step. */
static size_t print_gap(const struct chart *chart, size_t first)
{
	const struct series_step *steps = chart->series->steps.items;
	size_t last = first;

	while (last + 1 < chart->series->steps.count && !steps[last + 1].recorded_ms)
		last++;
	print_time(chart, steps[first].window.since_ms);
	printf("       - %s~~ not recording until ", terminal_style(STYLE_FAINT));
	print_time(chart, steps[last].window.until_ms);
	printf(" ~~%s\n", terminal_style(STYLE_PLAIN));
	return last;
}

static void print_legend(const struct chart *chart)
{
	for (uint32_t rank = 0; rank < COUNT_OF(marks) && rank < chart->ranking.count; rank++) {
		const struct ranked_group *ranked = intern_at(&chart->ranking, rank);
		AUTO(memory_release) char *name = columns_describe(chart->grouping, ranked->group);

		fputs(rank ? "   " : "", stdout);
		print_mark(rank, 1);
		printf(" %s", rank == OTHERS ? "others" : name);
	}
	putchar('\n');
}

static void print_spike(const struct chart *chart, const struct spike *spike)
{
	const struct series_step *steps = chart->series->steps.items;
	AUTO(memory_release) char *name = columns_describe(chart->grouping, spike->culprit);

	fputs("Spike: from ", stdout);
	print_time(chart, steps[spike->first].window.since_ms);
	fputs(" to ", stdout);
	print_time(chart, steps[spike->last].window.until_ms);
	printf(", over a usual %.2f %s; %s%s%s added %.2f",
	       chart->unit->rate_in_text * spike->usual_cores, chart->unit->rate_words,
	       terminal_style(STYLE_BOLD), name, terminal_style(STYLE_PLAIN),
	       chart->unit->rate_in_text * spike->culprit_cores);
	if (spike->latecomer_cores > 0) {
		AUTO(memory_release)
		char *later = columns_describe(chart->grouping, spike->latecomer);

		printf(", then %s added %.2f", later,
		       chart->unit->rate_in_text * spike->latecomer_cores);
	}
	putchar('\n');
}

static void print_findings(const struct chart *chart)
{
	AUTO(array_release) spike_list spikes = series_find_spikes(chart->series);

	print_legend(chart);
	printf("Peak: %.2f %s at ", chart->unit->rate_in_text * chart->full_cores,
	       chart->unit->rate_words);
	print_time(chart, chart->series->steps.items[chart->peak].window.since_ms);
	putchar('\n');
	array_for_each(spike, &spikes)
		print_spike(chart, spike);
}

void timeline_print_chart(const struct series *series, const struct grouping *grouping,
			  const struct timeline_extras *extras)
{
	const struct series_step *steps = series->steps.items;
	const char *more_headings = timeline_extras_heading(extras);
	bool has_samples = series->summary.samples;
	struct chart chart = { .series = series,
			       .grouping = grouping,
			       .extras = extras,
			       .unit = unit_of(&series->summary.stream),
			       .peak = has_samples ? series_peak(series) : series->steps.count,
			       .time_format = choose_time_format(series),
			       .ranking = INTERN_MAP(struct ranked_group, weight) };
	int time_width =
		(int)strlen(moment_format(steps->window.since_ms, chart.time_format).text) +
		(series->step_ms % MS_PER_SECOND ? 4 : 0);

	if (!has_samples && !*more_headings)
		return;
	if (has_samples)
		chart.full_cores =
			series_cores(&steps[chart.peak], steps[chart.peak].amount.weight);
	chart.bar_width = choose_bar_width(time_width + (int)strlen(more_headings));
	rank_groups(&chart);
	printf("\n%s%-*s %7s%s  %*s  BUSIEST%s\n", terminal_style(STYLE_BOLD), time_width, "TIME",
	       chart.unit->rate_heading, more_headings, chart.bar_width, "",
	       terminal_style(STYLE_PLAIN));
	for (size_t i = 0; i < series->steps.count; i++) {
		if (steps[i].recorded_ms)
			print_step(&chart, i);
		else
			i = print_gap(&chart, i);
	}
	putchar('\n');
	if (has_samples)
		print_findings(&chart);
	timeline_extras_print_totals(extras);
	intern_release(&chart.ranking);
}
