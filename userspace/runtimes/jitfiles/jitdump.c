/* jitdump: a header, then timed records of code being loaded and moved, in either byte order. */
#include <byteswap.h>
#include <sys/param.h>
#include <uthash.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "runtimes/jitfiles/code_reader.h"

#define MAGIC UINT32_C(0x4a695444)
#define FLAG_TIMES_ARE_TSC 1
/*
 * V8 and LLVM add to each line's address the size of the ELF header that `perf inject` will put
 * before the code. The specification does not, nor does perf's own JVMTI agent.
 */
#define LINE_BIAS 64
/* V8 alone fills the padding of its header so. */
#define V8_PADDING UINT32_C(0xdeadbeef)

enum {
	FILE_HEADER_SIZE = 40,
	RECORD_HEADER_SIZE = 16,
	/* A row of two ULEB numbers and an empty file name. */
	LINE_ROW_LIMIT = 16,
	WAITING_BYTES_LIMIT = 1 << 20,
};

enum record_kind {
	RECORD_LOAD,
	RECORD_MOVE,
	RECORD_DEBUG,
};

/* A debug record that awaits its load. LLVM's ORC writes those of a whole module first. */
struct waiting_lines {
	uint64_t address;
	UT_hash_handle hh;
	size_t size;
	uint8_t rows[];
};

struct jitdump {
	bool has_header;
	bool is_swapped;
	bool has_monotonic_times;
	bool is_from_v8;
	int64_t bias_votes; /* Debug records that began at LINE_BIAS, less those that did not. */
	struct waiting_lines *waiting; /* The oldest first. */
	size_t waiting_bytes;
};

static void drop_lines(struct jitdump *dump, struct waiting_lines *lines)
{
	if (!lines)
		return;
	HASH_DEL(dump->waiting, lines);
	dump->waiting_bytes -= sizeof(*lines) + lines->size;
	free(lines);
}

static struct waiting_lines *find_lines(struct jitdump *dump, uint64_t address)
{
	struct waiting_lines *lines;

	HASH_FIND(hh, dump->waiting, &address, sizeof(address), lines);
	return lines;
}

static void keep_lines(struct jitdump *dump, uint64_t address, const struct buffer *rows)
{
	drop_lines(dump, find_lines(dump, address));
	if (!rows->size)
		return;

	struct waiting_lines *lines = memory_allocate(1, sizeof(*lines) + rows->size);

	lines->address = address;
	lines->size = rows->size;
	memcpy(lines->rows, rows->bytes, rows->size);
	dump->waiting_bytes += sizeof(*lines) + lines->size;
	while (dump->waiting && dump->waiting_bytes > WAITING_BYTES_LIMIT)
		drop_lines(dump, dump->waiting);
	HASH_ADD(hh, dump->waiting, address, sizeof(address), lines);
}

static size_t extra_memory(const void *state)
{
	return ((const struct jitdump *)state)->waiting_bytes;
}

static void release(void *state)
{
	struct jitdump *dump = state;

	while (dump->waiting)
		drop_lines(dump, dump->waiting);
}

static bool read_u32(const struct jitdump *dump, struct cursor *in, uint32_t *out)
{
	if (!cursor_u32(in, out))
		return false;
	if (dump->is_swapped)
		*out = bswap_32(*out);
	return true;
}

static bool read_u64(const struct jitdump *dump, struct cursor *in, uint64_t *out)
{
	if (!cursor_u64(in, out))
		return false;
	if (dump->is_swapped)
		*out = bswap_64(*out);
	return true;
}

static bool recognises(struct cursor head)
{
	const uint32_t magic = MAGIC, swapped = bswap_32(MAGIC);
	size_t size = MIN(head.left, sizeof(magic));

	return memcmp(head.at, &magic, size) == 0 || memcmp(head.at, &swapped, size) == 0;
}

static uint64_t record_size(const void *state, struct cursor start)
{
	const struct jitdump *dump = state;
	uint32_t magic, size;

	if (dump->has_header) {
		if (!cursor_skip(&start, 4) || !read_u32(dump, &start, &size))
			return RECORD_HEADER_SIZE;
		return MAX(size, RECORD_HEADER_SIZE);
	}
	if (!cursor_u32(&start, &magic) || !cursor_skip(&start, 4) || !cursor_u32(&start, &size))
		return FILE_HEADER_SIZE;
	size = magic == MAGIC ? size : magic == bswap_32(MAGIC) ? bswap_32(size) : 0;
	return MAX(size, FILE_HEADER_SIZE);
}

/* Writers disagree on the version, the machine and the time, so those are not checked. */
static bool parse_header(struct jitdump *dump, struct cursor in)
{
	uint32_t magic, size, padding;
	uint64_t flags;

	if (!recognises(in) || !cursor_u32(&in, &magic))
		return false;
	dump->is_swapped = magic != MAGIC;
	if (!cursor_skip(&in, 4) || !read_u32(dump, &in, &size) || size < FILE_HEADER_SIZE ||
	    !cursor_skip(&in, 4) || !read_u32(dump, &in, &padding) || !cursor_skip(&in, 12) ||
	    !read_u64(dump, &in, &flags))
		return false;
	dump->has_header = true;
	dump->has_monotonic_times = !(flags & FLAG_TIMES_ARE_TSC);
	dump->is_from_v8 = padding == V8_PADDING;
	return true;
}

/* Passes over the pid, the tid and the vma, which some writers leave 0. */
static bool skip_to_addresses(struct cursor *in)
{
	return cursor_skip(in, 16);
}

static bool parse_load(struct code_reader *reader, struct jitdump *dump, struct cursor in,
		       struct code_event event)
{
	if (!skip_to_addresses(&in) || !read_u64(dump, &in, &event.address) ||
	    !read_u64(dump, &in, &event.size) || !cursor_skip(&in, 8) ||
	    !cursor_string(&in, &event.name))
		return false;

	struct waiting_lines *lines = find_lines(dump, event.address);

	if (lines)
		event.lines = cursor_over(lines->rows, lines->size);
	code_reader_emit(reader, event);
	drop_lines(dump, lines);
	return true;
}

static bool parse_move(struct code_reader *reader, const struct jitdump *dump, struct cursor in,
		       struct code_event event)
{
	event.kind = CODE_MOVE;
	if (!skip_to_addresses(&in) || !read_u64(dump, &in, &event.old_address) ||
	    !read_u64(dump, &in, &event.address) || !read_u64(dump, &in, &event.size))
		return false;
	code_reader_emit(reader, event);
	return true;
}

/*
 * Nothing in its header tells LLVM from other writers. But its first line is always for a
 * function's first byte, and so stands at exactly the bias, which a JVM's does only now and then.
 */
static uint64_t judge_line_bias(struct jitdump *dump, uint64_t code, struct cursor rows)
{
	uint64_t first;

	if (read_u64(dump, &rows, &first))
		dump->bias_votes += first - code == LINE_BIAS ? 1 : -1;
	return dump->is_from_v8 || dump->bias_votes > 0 ? LINE_BIAS : 0;
}

static void append_row(struct buffer *rows, uint64_t offset, uint32_t line, const char *file)
{
	buffer_uleb(rows, offset);
	buffer_uleb(rows, line);
	buffer_string(rows, file);
}

static bool parse_debug(struct jitdump *dump, struct cursor in)
{
	AUTO(buffer_release) struct buffer rows = { 0 };
	const char *file, *last_file = "";
	uint64_t code, count, address, last_offset = 0;
	uint32_t line, last_line = 0;

	if (!read_u64(dump, &in, &code) || !read_u64(dump, &in, &count))
		return false;

	uint64_t bias = count ? judge_line_bias(dump, code, in) : 0;

	for (; count; count--) {
		if (!read_u64(dump, &in, &address) || !read_u32(dump, &in, &line) ||
		    !cursor_skip(&in, 4) || !cursor_string(&in, &file) ||
		    rows.size + strlen(file) + 2 * (size_t)LINE_ROW_LIMIT > CODE_LINES_LIMIT)
			break;

		uint64_t offset = address - bias - code;
		/* The specification's shorthand for the file of the entry before. */
		bool is_same_file = strcmp(file, "\xff") == 0 || strcmp(file, last_file) == 0;

		if (offset < last_offset || offset > UINT32_MAX)
			continue;
		last_offset = offset;
		if (is_same_file && line == last_line)
			continue;
		append_row(&rows, offset, *file ? line : 0, is_same_file ? "" : file);
		last_line = line;
		if (!is_same_file)
			last_file = file;
	}
	/* The last line that was read must not spread over the code of those that were not. */
	if (count)
		append_row(&rows, last_offset + 1, 0, "");
	keep_lines(dump, code, &rows);
	return true;
}

static bool parse_record(struct code_reader *reader, void *state, struct cursor in)
{
	struct jitdump *dump = state;
	struct code_event event = { .kind = CODE_LOAD, .name = "" };
	uint32_t kind, size;
	uint64_t time;

	if (!dump->has_header)
		return parse_header(dump, in);
	if (!read_u32(dump, &in, &kind) || !read_u32(dump, &in, &size) ||
	    !read_u64(dump, &in, &time) || size < RECORD_HEADER_SIZE)
		return false;
	if (dump->has_monotonic_times && time <= INT64_MAX)
		event.time_ns = (int64_t)time;
	if ((kind == RECORD_LOAD && !parse_load(reader, dump, in, event)) ||
	    (kind == RECORD_MOVE && !parse_move(reader, dump, in, event)) ||
	    (kind == RECORD_DEBUG && !parse_debug(dump, in)))
		code_reader_skip(reader);
	return true;
}

const struct code_format jitdump_format = {
	.name = "jitdump",
	.prefix = "jit-",
	.suffix = ".dump",
	.is_mapped = true,
	.recognises = recognises,
	.state_size = sizeof(struct jitdump),
	.extra_memory = extra_memory,
	.release = release,
	.record_size = record_size,
	.parse_record = parse_record,
};
