#include "runtimes/jitfiles/code_map.h"

#include <malloc.h>
#include <search.h>
#include <sys/param.h>
#include <utlist.h>

#include "base/log.h"
#include "base/memory.h"

enum {
	/* A node of glibc's tree, and the allocator's headers. */
	OVERHEAD_BYTES = 40,
	/* Replaced code is searched one by one. */
	REPLACED_LIMIT = 1024,
};

/* Overlapping ranges are equal, which is an order as long as those in the tree are disjoint. */
static int compare_ranges(const void *left_pointer, const void *right_pointer)
{
	const struct code *left = left_pointer, *right = right_pointer;

	return (left->start >= right->end) - (left->end <= right->start);
}

static struct code *find_overlap(const struct code_map *map, uint64_t start, uint64_t end)
{
	const struct code key = { .start = start, .end = end };
	struct code **found = tfind(&key, &map->tree, compare_ranges);

	return found ? *found : NULL;
}

static struct cursor lines_of(const struct code *code)
{
	return cursor_over(code->name + strlen(code->name) + 1, code->lines_size);
}

static struct code *create_code(const char *name, struct cursor lines)
{
	size_t name_size = strlen(name) + 1;
	struct code *code = memory_allocate(1, sizeof(*code) + name_size + lines.left);

	code->until_ns = INT64_MAX;
	code->lines_size = lines.left;
	memcpy(code->name, name, name_size);
	cursor_read(&lines, code->name + name_size, lines.left);
	return code;
}

static struct code *copy_code(const struct code *code)
{
	return memory_copy(code, sizeof(*code) + strlen(code->name) + 1 + code->lines_size);
}

static void insert(struct code_map *map, struct code *code)
{
	if (!tsearch(code, &map->tree, compare_ranges)) {
		log_note("out of memory");
		_Exit(EXIT_FAILURE);
	}
	DL_APPEND(map->present, code);
	map->memory += malloc_usable_size(code) + OVERHEAD_BYTES;
}

static void detach(struct code_map *map, struct code *code)
{
	tdelete(code, &map->tree, compare_ranges);
	DL_DELETE(map->present, code);
}

static void discard(struct code_map *map, struct code *code)
{
	map->memory -= malloc_usable_size(code) + OVERHEAD_BYTES;
	free(code);
}

static void discard_replaced(struct code_map *map, struct code *code)
{
	DL_DELETE(map->replaced, code);
	map->replaced_count--;
	discard(map, code);
}

static bool is_past(const struct code_map *map, const struct code *code)
{
	return code->until_ns <= code->since_ns ||
	       (code->until_ns <= map->horizon_ns && !code->is_awaited);
}

static void retire(struct code_map *map, struct code *code, int64_t time_ns)
{
	detach(map, code);
	code->until_ns = time_ns;
	if (is_past(map, code)) {
		discard(map, code);
		return;
	}
	if (map->replaced_count == REPLACED_LIMIT) {
		discard_replaced(map, map->replaced);
		map->evicted++;
	}
	DL_APPEND(map->replaced, code);
	map->replaced_count++;
}

/*
 * With a time, code that is partly overwritten is known to be gone from then on. Without one, what
 * is left of it may still be the best name for a sample.
 */
static void vacate(struct code_map *map, uint64_t start, uint64_t end, int64_t time_ns)
{
	for (struct code *old; (old = find_overlap(map, start, end));) {
		if (time_ns || (old->start >= start && old->end <= end)) {
			retire(map, old, time_ns);
		} else if (old->start >= start) {
			old->start = end;
		} else if (old->end <= end) {
			old->end = start;
		} else {
			struct code *rest = copy_code(old);

			old->end = start;
			rest->start = end;
			insert(map, rest);
		}
	}
}

static struct code *take_moved(struct code_map *map, const struct code_event *move)
{
	struct code *old = find_overlap(map, move->old_address, move->old_address + 1);

	if (!old || old->origin != move->old_address)
		return NULL;

	struct code *code = create_code(old->name, lines_of(old));

	code->is_used = old->is_used;
	retire(map, old, move->time_ns);
	return code;
}

struct code *code_map_apply(struct code_map *map, const struct code_event *event)
{
	struct code *code = event->kind == CODE_MOVE ? take_moved(map, event)
						     : create_code(event->name, event->lines);

	vacate(map, event->address, event->address + event->size, event->time_ns);
	if (!code)
		return NULL;
	code->start = code->origin = event->address;
	code->end = event->address + event->size;
	code->since_ns = event->time_ns;
	insert(map, code);
	return code;
}

struct code *code_map_find(const struct code_map *map, uint64_t address, int64_t time_ns)
{
	struct code *code = address < UINT64_MAX ? find_overlap(map, address, address + 1) : NULL;

	if (code && code->since_ns <= time_ns)
		return code;
	DL_FOREACH(map->replaced, code) {
		if (code->start <= address && address < code->end && code->since_ns <= time_ns &&
		    time_ns < code->until_ns)
			return code;
	}
	return NULL;
}

void code_map_advance(struct code_map *map, int64_t horizon_ns)
{
	struct code *code, *next;

	map->horizon_ns = horizon_ns;
	DL_FOREACH_SAFE(map->replaced, code, next) {
		if (is_past(map, code))
			discard_replaced(map, code);
	}
}

static void evict_present(struct code_map *map, size_t memory, bool spares_used)
{
	struct code *code, *next;

	DL_FOREACH_SAFE(map->present, code, next) {
		if (map->memory <= memory)
			return;
		if (spares_used && (code->is_used || code->is_awaited))
			continue;
		detach(map, code);
		discard(map, code);
		map->evicted++;
	}
}

void code_map_shrink(struct code_map *map, size_t memory)
{
	evict_present(map, memory, true);
	for (; map->replaced && map->memory > memory; map->evicted++)
		discard_replaced(map, map->replaced);
	evict_present(map, memory, false);
}

void code_map_release(struct code_map *map)
{
	tdestroy(map->tree, free);
	while (map->replaced)
		discard_replaced(map, map->replaced);
	*map = (struct code_map){ 0 };
}

struct code_line code_line_at(const struct code *code, uint64_t address)
{
	struct code_line found = { .start = code->start, .end = code->end };
	struct cursor rows = lines_of(code);
	uint64_t offset, line;
	const char *file;

	while (cursor_uleb(&rows, &offset) && cursor_uleb(&rows, &line) &&
	       cursor_string(&rows, &file)) {
		if (offset > address - code->origin) {
			found.end = code->origin + MIN(offset, code->end - code->origin);
			break;
		}
		found.start = MAX(code->start, code->origin + offset);
		found.line = line;
		if (*file)
			found.source = file;
	}
	if (!found.line || !found.source)
		return (struct code_line){ .start = found.start, .end = found.end };
	return found;
}
