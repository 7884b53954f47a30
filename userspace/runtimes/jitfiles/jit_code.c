#include "runtimes/jitfiles/jit_code.h"

#include <sys/param.h>
#include <utlist.h>

#include "base/clock.h"

/* The agent names a sample well within this time of taking it. */
#define HISTORY_NS (10 * NS_PER_SECOND)
/* The agent's reading of the wall clock against the monotonic one is not quite ours. */
#define CLOCK_SLACK_NS (5 * NS_PER_MS)

void jit_code_release(struct jit_code *code)
{
	for (size_t i = 0; i < CODE_FORMATS; i++)
		code_map_release(&code->maps[i]);
	array_release(&code->misses);
	array_release(&code->used);
}

static void await(struct jit_code *code, struct code *piece)
{
	piece->is_awaited = true;
	code->has_news = true;
}

void jit_code_apply(struct jit_code *code, size_t format, struct code_event event)
{
	struct code_map *map = &code->maps[format];

	/* A time that has not come yet is by some other clock. */
	if (event.time_ns > code->now_ns)
		event.time_ns = 0;
	map->horizon_ns = code->now_ns - HISTORY_NS;

	struct code *piece = code_map_apply(map, &event);

	if (!piece)
		return;
	if (jit_misses_within(&code->used, piece->start, piece->end))
		piece->is_used = true;
	if (jit_misses_within(&code->misses, piece->start, piece->end))
		await(code, piece);
}

void jit_code_restart(struct jit_code *code, size_t format)
{
	struct code_map *map = &code->maps[format];
	uint64_t evicted = map->evicted;
	const struct code *piece;

	DL_FOREACH(map->present, piece) {
		if (piece->is_used)
			jit_misses_add(&code->used, piece->start, 0);
	}
	code_map_release(map);
	map->evicted = evicted;
}

static void remember_miss(struct jit_code *code, uint64_t address, int64_t time_ns)
{
	int64_t offset = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_MONOTONIC);

	if (!code->misses.count || offset < code->least_offset_ns)
		code->least_offset_ns = offset;
	if (!code->misses.count || offset > code->most_offset_ns)
		code->most_offset_ns = offset;
	code->has_new_miss |= jit_misses_add(&code->misses, address, time_ns);
}

static struct code *look_up(const struct jit_code *code, uint64_t address, int64_t time_ns)
{
	struct code *piece = NULL;

	for (size_t i = 0; i < CODE_FORMATS && !piece; i++)
		piece = code_map_find(&code->maps[i], address, time_ns);
	return piece;
}

bool jit_code_find(struct jit_code *code, uint64_t address, int64_t time_ns, struct jit_symbol *out)
{
	struct code *piece = look_up(code, address, time_ns);

	if (!piece || code->is_behind) {
		remember_miss(code, address, time_ns);
		if (piece)
			await(code, piece);
		return false;
	}

	struct code_line line = code_line_at(piece, address);

	piece->is_used = true;
	*out = (struct jit_symbol){ piece->origin, piece->name, line.source, line.line };
	return true;
}

/* Names the misses within one @line of @piece, for as long as @piece was there. */
static void announce_line(const struct jit_code *code, const struct code *piece,
			  struct code_line line, const struct jit_sink *sink)
{
	const struct jit_miss *miss = jit_misses_within(&code->misses, line.start, line.end);
	const struct jit_miss *end = code->misses.items + code->misses.count;
	int64_t since = INT64_MAX, until = 0;

	for (; miss && miss < end && miss->first < line.end; miss++) {
		if (miss->last_ns < piece->since_ns || miss->first_ns >= piece->until_ns)
			continue;
		since = MIN(since, MAX(miss->first_ns - CLOCK_SLACK_NS, piece->since_ns));
		until = MAX(until, MIN(miss->last_ns + CLOCK_SLACK_NS, piece->until_ns));
	}
	if (since >= until)
		return;

	const struct late_name name = { .process = code->process,
					.address = line.start,
					.size = line.end - line.start,
					.since_ms = (since + code->least_offset_ns) / NS_PER_MS,
					.until_ms = (until + code->most_offset_ns) / NS_PER_MS,
					.name = piece->name,
					.source = line.source,
					.line = line.line };

	if (name.since_ms < name.until_ms)
		sink->late_name(sink->context, &name);
}

/* Whether a format that goes first names the same code. */
static bool is_outranked(const struct jit_code *code, size_t format, const struct jit_miss *miss,
			 uint64_t address)
{
	for (size_t i = 0; i < format; i++) {
		if (code_map_find(&code->maps[i], address, miss->first_ns))
			return true;
	}
	return false;
}

static void announce(struct jit_code *code, size_t format, struct code *list,
		     const struct jit_sink *sink)
{
	const struct jit_miss *miss;
	struct code *piece;

	DL_FOREACH(list, piece) {
		if (!piece->is_awaited)
			continue;
		piece->is_awaited = false;
		piece->is_used = true;
		for (uint64_t at = piece->start;
		     at < piece->end &&
		     (miss = jit_misses_within(&code->misses, at, piece->end));) {
			struct code_line line = code_line_at(piece, MAX(at, miss->first));

			if (!is_outranked(code, format, miss, MAX(at, miss->first)))
				announce_line(code, piece, line, sink);
			at = line.end;
		}
	}
}

static void drop_named_misses(struct jit_code *code)
{
	size_t kept = 0;

	array_for_each(miss, &code->misses) {
		if (!look_up(code, miss->first, miss->last_ns) ||
		    !look_up(code, miss->last, miss->last_ns))
			code->misses.items[kept++] = *miss;
	}
	code->misses.count = kept;
	jit_misses_shrink(&code->misses, kept);
}

void jit_code_settle(struct jit_code *code, const struct jit_sink *sink)
{
	if (code->has_news) {
		for (size_t i = 0; i < CODE_FORMATS; i++) {
			announce(code, i, code->maps[i].replaced, sink);
			announce(code, i, code->maps[i].present, sink);
		}
		drop_named_misses(code);
	}
	for (size_t i = 0; i < CODE_FORMATS; i++)
		code_map_advance(&code->maps[i], code->now_ns - HISTORY_NS);
	array_release(&code->used);
	code->has_news = code->is_behind = false;
}

static size_t misses_memory(const jit_misses *misses)
{
	return misses->capacity * sizeof(*misses->items);
}

size_t jit_code_memory(const struct jit_code *code)
{
	size_t memory = misses_memory(&code->misses) + misses_memory(&code->used);

	for (size_t i = 0; i < CODE_FORMATS; i++)
		memory += code->maps[i].memory;
	return memory;
}

void jit_code_shrink(struct jit_code *code)
{
	struct code_map *largest = code->maps;

	for (size_t i = 1; i < CODE_FORMATS; i++) {
		if (code->maps[i].memory > largest->memory)
			largest = &code->maps[i];
	}
	if (largest->memory > misses_memory(&code->misses) + misses_memory(&code->used)) {
		code_map_shrink(largest, largest->memory * 7 / 8);
		code->is_lacking = true;
	} else {
		jit_misses_shrink(&code->misses, code->misses.count * 7 / 8);
		jit_misses_shrink(&code->used, code->used.count * 7 / 8);
	}
}

uint64_t jit_code_take_evicted(struct jit_code *code)
{
	uint64_t evicted = 0;

	for (size_t i = 0; i < CODE_FORMATS; i++) {
		evicted += code->maps[i].evicted;
		code->maps[i].evicted = 0;
	}
	return evicted;
}
