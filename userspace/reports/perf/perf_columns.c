#include "reports/perf/perf_columns.h"

#include <inttypes.h>
#include <string.h>

#include "formats/shown.h"
#include "query/no_match.h"

/* Searching for @name, not splitting the list, lets a name hold commas, as C++ ones do. */
static bool passes(const struct perf_columns *columns, enum perf_key key, uint32_t text)
{
	const char *list = columns->options->filters[key];

	if (!list)
		return true;

	const char *name = profile_string(columns->profile, text);
	size_t length = strlen(name);

	for (const char *at = list; at; at = strchr(at, ',')) {
		at += *at == ',';
		if (strncmp(at, name, length) == 0 && (!at[length] || at[length] == ','))
			return true;
	}
	return false;
}

static uint32_t task_text(struct profile *profile, uint32_t id, uint32_t name)
{
	AUTO(memory_release)
	char *text = string_format("%7" PRIu32 ":%s", id, profile_string(profile, name));

	return shown_text(profile, text);
}

static uint32_t add_group(struct perf_columns *columns, const struct profile_thread *thread)
{
	const struct perf_options *options = columns->options;
	struct profile *profile = columns->profile;
	uint32_t name = shown_text(profile, profile_string(profile, thread->name));
	struct perf_cells cells = { 0 };

	if (!passes(columns, SORT_COMM, name))
		return BREAKDOWN_LEFT_OUT;
	if (perf_sorts_by(options, SORT_COMM))
		cells.text[SORT_COMM] = name;
	if (perf_sorts_by(options, SORT_PID))
		cells.text[SORT_PID] = task_text(profile, thread->pid, thread->comm);
	if (perf_sorts_by(options, SORT_TID))
		cells.text[SORT_TID] = task_text(profile, thread->tid, thread->name);
	return intern_add(&columns->groups, &cells);
}

static uint32_t add_place(struct perf_columns *columns, const struct shown_symbol *symbol)
{
	bool by_symbol = perf_sorts_by(columns->options, SORT_SYMBOL);
	struct perf_cells cells = { 0 };

	/* As in perf, like-named symbols of two images stay apart. */
	if (by_symbol || perf_sorts_by(columns->options, SORT_DSO))
		cells.text[SORT_DSO] = symbol->image;
	if (by_symbol) {
		cells.text[SORT_SYMBOL] = symbol->name;
		cells.is_kernel = symbol->kind == IMAGE_KERNEL;
		cells.overload = symbol->overload;
	}
	return intern_add(&columns->places, &cells);
}

static void explain_no_match(const struct perf_columns *columns, struct query_result *result,
			     enum perf_key key)
{
	static const char *const options[] = {
		[SORT_COMM] = "comms", [SORT_DSO] = "dsos", [SORT_SYMBOL] = "symbols"
	};
	AUTO(nearest_release) struct nearest nearest = { .wanted = columns->options->filters[key] };
	struct profile *profile = result->profile;

	array_for_each(sample, &result->samples) {
		uint32_t leaf = profile_leaf_frame(profile, sample->stack);
		const struct shown_symbol *symbol =
			shown_symbols_at(&columns->symbols, columns->symbols.of_frame[leaf]);
		const char *thread =
			profile_string(profile, profile_thread(profile, sample->thread)->name);
		uint32_t text = key == SORT_COMM  ? shown_text(profile, thread)
				: key == SORT_DSO ? symbol->image
						  : symbol->name;

		if (passes(columns, key, text))
			return;
		nearest_offer(&nearest, profile_string(profile, text));
	}
	no_match_blame(&result->summary, options[key], &nearest);
}

static void filter_samples(const struct perf_columns *columns, struct query_result *result,
			   const bool *frame_passes)
{
	const struct profile *profile = result->profile;
	struct query_summary *summary = &result->summary;
	size_t kept = 0;

	array_for_each(sample, &result->samples) {
		uint32_t leaf = profile_leaf_frame(profile, sample->stack);

		if (frame_passes[leaf] &&
		    columns->group_of_thread[sample->thread] != BREAKDOWN_LEFT_OUT) {
			result->samples.items[kept++] = *sample;
			continue;
		}
		summary->samples -= sample->count;
		summary->weight -= sample->weight;
		if (profile_stack_root(profile, sample->stack) != ROOT_WHOLE)
			summary->truncated -= sample->count;
		if (!profile_function(profile, profile_frame(profile, leaf)->function)->name)
			summary->unnamed -= sample->count;
	}
	if (result->samples.count && !kept) {
		summary->emptiness = EMPTY_NO_MATCH;
		for (enum perf_key key = SORT_COMM; key <= SORT_SYMBOL; key++)
			explain_no_match(columns, result, key);
	}
	result->samples.count = kept;
	summary->truncated_share = share_of(summary->truncated, summary->samples);
	summary->unnamed_share = share_of(summary->unnamed, summary->samples);
}

void perf_columns_build(struct perf_columns *columns, struct query_result *result,
			const struct perf_options *options)
{
	struct profile *profile = result->profile;
	uint32_t frames = profile->frames.count;
	AUTO(memory_release) bool *frame_passes = memory_allocate(frames, sizeof(bool));

	*columns = (struct perf_columns){
		profile,
		options,
		.groups = INTERN_SET(struct perf_cells),
		.places = INTERN_SET(struct perf_cells),
		.group_of_thread = memory_allocate(profile->threads.count, sizeof(uint32_t)),
		.place_of_frame = memory_allocate(frames, sizeof(uint32_t)),
		.place_passes = memory_allocate(frames, sizeof(bool)),
	};
	shown_symbols_build(&columns->symbols, profile, OVERLOADS_APART);
	intern_reserve(&columns->places, columns->symbols.symbols.count, true);
	for (uint32_t id = 0; id < profile->threads.count; id++)
		columns->group_of_thread[id] = add_group(columns, profile_thread(profile, id));
	for (uint32_t id = 0; id < frames; id++) {
		const struct shown_symbol *symbol =
			shown_symbols_at(&columns->symbols, columns->symbols.of_frame[id]);

		frame_passes[id] = passes(columns, SORT_DSO, symbol->image) &&
				   passes(columns, SORT_SYMBOL, symbol->name);
		columns->place_of_frame[id] = add_place(columns, symbol);
		columns->place_passes[columns->place_of_frame[id]] |= frame_passes[id];
	}
	filter_samples(columns, result, frame_passes);
}

void perf_columns_release(struct perf_columns *columns)
{
	shown_symbols_release(&columns->symbols);
	intern_release(&columns->groups);
	intern_release(&columns->places);
	free(columns->group_of_thread);
	free(columns->place_of_frame);
	free(columns->place_passes);
}

const char *perf_columns_text(const struct perf_columns *columns, const struct table_row *row,
			      enum perf_key key)
{
	const struct perf_cells *cells = key == SORT_DSO || key == SORT_SYMBOL
						 ? intern_at(&columns->places, row->group.place)
						 : intern_at(&columns->groups, row->group.owner);

	return profile_string(columns->profile, cells->text[key]);
}

const char *perf_columns_mark(const struct perf_columns *columns, const struct table_row *row)
{
	const struct perf_cells *cells = intern_at(&columns->places, row->group.place);

	return cells->is_kernel ? "[k] " : "[.] ";
}
