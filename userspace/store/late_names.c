#include "store/late_names.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>

#include "base/io.h"
#include "base/log.h"

enum names_column {
	COLUMN_ADDRESSES,
	COLUMN_SIZES,
	COLUMN_TIMES,
	COLUMN_LINES,
	COLUMN_TEXT,
};

static size_t queued_bytes(const struct late_name *name)
{
	return sizeof(struct queued_name) + strlen(name->name) + strlen(name->source);
}

void name_queue_add(struct name_queue *queue, const struct late_name *name)
{
	struct queued_name queued = { *name };

	queued.name.since_ms = MAX(name->since_ms, -STORE_MOST_MS);
	queued.name.until_ms = MIN(name->until_ms, STORE_MOST_MS);
	if (queued.name.since_ms >= queued.name.until_ms || !name->name)
		return;
	queued.name.name = string_copy(name->name);
	queued.name.source = string_copy(name->source ?: "");
	queue->bytes += queued_bytes(&queued.name);
	array_push(&queue->names, queued);
}

void name_queue_move(struct name_queue *to, struct name_queue *from)
{
	array_for_each(name, &from->names)
		array_push(&to->names, *name);
	to->bytes += from->bytes;
	from->bytes = from->names.count = 0;
}

static void drop_from(struct name_queue *queue, size_t first)
{
	while (queue->names.count > first) {
		struct late_name *name = &queue->names.items[--queue->names.count].name;

		queue->bytes -= queued_bytes(name);
		free((char *)name->name);
		free((char *)name->source);
	}
}

void name_queue_release(struct name_queue *queue)
{
	drop_from(queue, 0);
	array_release(&queue->names);
}

static struct error *encode(const struct queued_name *names, size_t count, struct buffer *out)
{
	struct block_header header = { .kind = BLOCK_NAMES };
	struct block_draft draft = { 0 };
	struct late_name last = { 0 };

	for (size_t i = 0; i < count; i++) {
		const struct late_name *name = &names[i].name;

		window_extend(&header.span, (struct window){ name->since_ms, name->until_ms });
		draft_put_change(&draft, COLUMN_ADDRESSES, name->address, last.address);
		draft_put(&draft, COLUMN_SIZES, name->size);
		draft_put_change(&draft, COLUMN_TIMES, name->since_ms, last.since_ms);
		draft_put_change(&draft, COLUMN_TIMES, name->until_ms, last.until_ms);
		draft_put(&draft, COLUMN_LINES, name->line);
		buffer_string(&draft.columns[COLUMN_TEXT], name->name);
		buffer_string(&draft.columns[COLUMN_TEXT], name->source);
		last = *name;
	}
	return block_encode(header, &draft, out);
}

static struct error *append(const struct catalog *catalog, const struct store_file *file,
			    const struct buffer *bytes)
{
	AUTO(fd_release) int fd = catalog_open_file(catalog, file, O_WRONLY | O_APPEND | O_CREAT);
	if (fd < 0)
		return error_os(errno, "opening");

	off_t size = lseek(fd, 0, SEEK_END);
	struct error *err = io_write_all(fd, bytes->bytes, bytes->size);

	if (!err && fdatasync(fd))
		err = error_os(errno, "syncing");
	if (err && (size ? ftruncate(fd, size) : catalog_remove(catalog, file)))
		return error_wrap(err, "leaving a torn tail");
	return err;
}

static int compare_queued(const void *left_pointer, const void *right_pointer)
{
	const struct queued_name *left = left_pointer, *right = right_pointer;

	return COMPARE(left->name.process, right->name.process)
		       ?: COMPARE(left->order, right->order);
}

struct error *name_queue_write(struct name_queue *queue, const struct catalog *catalog,
			       uint64_t sequence, uint64_t *bytes)
{
	struct queued_name *names = queue->names.items;

	for (size_t i = 0; i < queue->names.count; i++)
		names[i].order = i;
	array_sort(&queue->names, compare_queued);
	while (queue->names.count) {
		AUTO(buffer_release) struct buffer block = { 0 };
		size_t first = queue->names.count - 1;
		struct store_file file = { FILE_NAMES, sequence,
					   .process = names[first].name.process };

		while (first && names[first - 1].name.process == file.process)
			first--;

		struct error *err = encode(names + first, queue->names.count - first, &block)
					    ?: append(catalog, &file, &block);
		if (err)
			return error_wrap(err, "%s/%s", catalog->path, store_file_name(&file).text);
		*bytes += block.size;
		drop_from(queue, first);
	}
	array_release(&queue->names);
	return NULL;
}

struct names_visit {
	struct window window;
	void (*visit)(void *context, const struct late_name *name);
	void *context;
};

static bool visit_body(struct block_body *body, uint64_t process, const struct names_visit *visit)
{
	struct late_name name = { process };

	while (body_has(body, COLUMN_ADDRESSES)) {
		name.address = body_get_change(body, COLUMN_ADDRESSES, name.address);
		name.size = body_get(body, COLUMN_SIZES);
		name.since_ms = (int64_t)body_get_change(body, COLUMN_TIMES, name.since_ms);
		name.until_ms = (int64_t)body_get_change(body, COLUMN_TIMES, name.until_ms);
		name.line = body_get(body, COLUMN_LINES);
		name.name = body_get_text(body, COLUMN_TEXT);
		name.source = body_get_text(body, COLUMN_TEXT);
		if (!body->failed &&
		    window_meets(visit->window, (struct window){ name.since_ms, name.until_ms }))
			visit->visit(visit->context, &name);
	}
	return !body->failed;
}

/* These files are never sealed, so a torn tail is no damage. */
static bool visit_file(const struct catalog *catalog, const struct store_file *file,
		       const struct names_visit *visit)
{
	AUTO(fd_release) int fd = catalog_open_file(catalog, file, O_RDONLY);
	if (fd < 0)
		return errno == ENOENT;

	AUTO(block_index_release) struct block_index index = { 0 };
	AUTO(block_body_release) struct block_body body = { 0 };
	AUTO(error_release) struct error *err = block_index_read(fd, 0, &index);
	bool is_sound = !err;
	uint64_t end = 0;

	array_for_each(block, &index.blocks) {
		is_sound &= block->offset == end;
		end = block_end(block);
		if (block->header.kind == BLOCK_NAMES &&
		    window_meets(visit->window, block->header.span))
			is_sound &= block_read(fd, block, &body) &&
				    visit_body(&body, file->process, visit);
	}
	return is_sound;
}

bool late_names_visit(const struct catalog *catalog, uint64_t process, struct window window,
		      void (*visit)(void *context, const struct late_name *name), void *context)
{
	const struct store_file *files = catalog->names.items;
	size_t low = 0;
	bool is_whole = true;

	for (size_t high = catalog->names.count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (files[middle].process < process)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < catalog->names.count && files[low].process == process; low++) {
		if (visit_file(catalog, &files[low],
			       &(struct names_visit){ window, visit, context }))
			continue;
		log_note("%s/%s is damaged; some JIT code stays unnamed", catalog->path,
			 store_file_name(&files[low]).text);
		is_whole = false;
	}
	return is_whole;
}
