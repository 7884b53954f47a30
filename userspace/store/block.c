#include "store/block.h"

#include <errno.h>
#include <sys/stat.h>
#include <xxhash.h>
#include <zstd.h>

#define BLOCK_MAGIC 0x4c53f1b7u
#define COMPRESSION_LEVEL 6
/* Of zstd's window and tables, which would else take megabytes of the agent for a large block. */
#define COMPRESSION_MEMORY_LOG 16
/* Columns of numbers are full of short matches by chance, which cost more than literals. */
#define SHORTEST_MATCH 6
/* A shorter stretch of columns does not repay an entropy table of its own. */
#define OWN_TABLE_BYTES 96

_Static_assert(sizeof(struct block_header) == 40, "headers are stored as they are");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "headers are stored little-endian");

static uint32_t checksum(const void *bytes, size_t size)
{
	return XXH32(bytes, size, 0);
}

static uint32_t header_checksum(const struct block_header *header)
{
	return checksum(header, offsetof(struct block_header, header_checksum));
}

void block_draft_release(struct block_draft *draft)
{
	for (int column = 0; column < BLOCK_COLUMNS; column++)
		buffer_release(&draft->columns[column]);
}

static size_t compress_part(ZSTD_CCtx *context, const struct buffer *part, ZSTD_EndDirective end,
			    struct buffer *out)
{
	ZSTD_inBuffer input = { part->bytes, part->size, 0 };
	size_t left;

	do {
		size_t room = part->size + 1024;
		ZSTD_outBuffer output = { buffer_extend(out, room), room, 0 };

		left = ZSTD_compressStream2(context, &output, &input, end);
		out->size -= room - output.pos;
	} while (!ZSTD_isError(left) && (input.pos < input.size || (end && left)));
	return left;
}

static struct error *compress(const struct block_draft *draft, struct buffer *out)
{
	AUTO(buffer_release) struct buffer sizes = { 0 };
	size_t total = 0;
	int count = BLOCK_COLUMNS;

	while (count > 1 && !draft->columns[count - 1].size)
		count--;
	buffer_uleb(&sizes, count);
	for (int column = 0; column < count; column++) {
		buffer_uleb(&sizes, draft->columns[column].size);
		total += draft->columns[column].size;
	}
	if (total + sizes.size > BLOCK_MOST_BYTES)
		return error_new("a block is over the limit of %d MiB", BLOCK_MOST_BYTES >> 20);

	ZSTD_CCtx *context = ZSTD_createCCtx();
	if (!context)
		return error_os(ENOMEM, "compressing");
	ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
	ZSTD_CCtx_setParameter(context, ZSTD_c_windowLog, COMPRESSION_MEMORY_LOG + 1);
	ZSTD_CCtx_setParameter(context, ZSTD_c_hashLog, COMPRESSION_MEMORY_LOG);
	ZSTD_CCtx_setParameter(context, ZSTD_c_chainLog, COMPRESSION_MEMORY_LOG);
	ZSTD_CCtx_setParameter(context, ZSTD_c_minMatch, SHORTEST_MATCH);
	ZSTD_CCtx_setPledgedSrcSize(context, total + sizes.size);

	size_t status = compress_part(context, &sizes, ZSTD_e_continue, out);

	for (int column = 0; column < count && !ZSTD_isError(status); column++) {
		const struct buffer *part = &draft->columns[column];
		bool is_last = column + 1 == count;
		bool ends_table = !is_last && (part->size >= OWN_TABLE_BYTES ||
					       part[1].size >= OWN_TABLE_BYTES);
		ZSTD_EndDirective end = ends_table ? ZSTD_e_flush : ZSTD_e_continue;

		status = compress_part(context, part, is_last ? ZSTD_e_end : end, out);
	}
	ZSTD_freeCCtx(context);
	return ZSTD_isError(status) ? error_new("compressing: %s", ZSTD_getErrorName(status))
				    : NULL;
}

struct error *block_encode(struct block_header header, struct block_draft *draft,
			   struct buffer *out)
{
	size_t start = out->size;

	buffer_extend(out, sizeof(header));

	struct error *err = compress(draft, out);

	block_draft_release(draft);
	if (err) {
		out->size = start;
		return err;
	}
	header.magic = BLOCK_MAGIC;
	header.version = STORE_FORMAT_VERSION;
	header.size = out->size - start - sizeof(header);
	header.body_checksum = checksum(out->bytes + start + sizeof(header), header.size);
	header.header_checksum = header_checksum(&header);
	memcpy(out->bytes + start, &header, sizeof(header));
	return NULL;
}

static bool read_at(int fd, uint64_t offset, void *bytes, size_t size)
{
	return TEMP_FAILURE_RETRY(pread(fd, bytes, size, (off_t)offset)) == (ssize_t)size;
}

static bool header_is_sound(const struct block_header *header)
{
	return header->magic == BLOCK_MAGIC && header_checksum(header) == header->header_checksum;
}

/* The offset of the next sound header, or one past the stretch that was searched. */
static uint64_t resynchronise(int fd, uint64_t from)
{
	uint8_t chunk[16384];
	struct block_header header;
	ssize_t size = TEMP_FAILURE_RETRY(pread(fd, chunk, sizeof(chunk), (off_t)from));
	ssize_t at = 0;

	if (size < (ssize_t)sizeof(header))
		return from + sizeof(chunk);
	for (; at <= size - (ssize_t)sizeof(header); at++) {
		memcpy(&header, chunk + at, sizeof(header));
		if (header_is_sound(&header))
			break;
	}
	return from + at;
}

struct error *block_index_read(int fd, uint64_t from, struct block_index *out)
{
	struct stat status;

	if (fstat(fd, &status))
		return error_os(errno, "reading");
	out->blocks.count = 0;
	out->file_size = status.st_size;
	while (from + sizeof(struct block_header) <= out->file_size) {
		struct block block = { .offset = from };
		bool is_sound = read_at(fd, from, &block.header, sizeof(block.header)) &&
				header_is_sound(&block.header);

		if (is_sound && block.header.version > STORE_FORMAT_VERSION)
			return error_remedy(
				error_new(
					"it has format version %u, and this program reads up to %d",
					block.header.version, STORE_FORMAT_VERSION),
				"upgrade stacklog");
		if (is_sound && block_end(&block) <= out->file_size &&
		    window_is_storable(block.header.span)) {
			array_push(&out->blocks, block);
			from = block_end(&block);
		} else {
			from = resynchronise(fd, from + 1);
		}
	}
	return NULL;
}

void block_index_release(struct block_index *index)
{
	array_release(&index->blocks);
}

bool block_find_at(int fd, uint64_t offset, enum block_kind kind, struct block *out)
{
	out->offset = offset;
	return read_at(fd, offset, &out->header, sizeof(out->header)) &&
	       header_is_sound(&out->header) && out->header.version <= STORE_FORMAT_VERSION &&
	       out->header.kind == kind && window_is_storable(out->header.span);
}

static bool split_columns(struct block_body *body)
{
	struct cursor sizes = cursor_over(body->bytes.bytes, body->bytes.size);
	uint64_t count, size;

	if (!cursor_uleb(&sizes, &count))
		return false;

	struct cursor content = sizes;

	for (uint64_t column = 0; column < count; column++) {
		if (!cursor_uleb(&content, &size))
			return false;
	}
	memset(body->columns, 0, sizeof(body->columns));
	for (uint64_t column = 0; column < count && column < BLOCK_COLUMNS; column++) {
		if (!cursor_uleb(&sizes, &size) ||
		    !cursor_slice(&content, size, &body->columns[column]))
			return false;
	}
	return true;
}

bool block_read(int fd, const struct block *block, struct block_body *body)
{
	size_t size = block->header.size;

	if (size > ZSTD_COMPRESSBOUND(BLOCK_MOST_BYTES))
		return false;

	AUTO(memory_release) void *packed = memory_resize(NULL, size, 1);

	if (!read_at(fd, block->offset + sizeof(block->header), packed, size) ||
	    checksum(packed, size) != block->header.body_checksum)
		return false;

	/* Its values for failure are all over the limit. */
	unsigned long long content_size = ZSTD_getFrameContentSize(packed, size);

	if (content_size > BLOCK_MOST_BYTES)
		return false;
	body->bytes.size = 0;
	body->failed = false;
	return ZSTD_decompress(buffer_extend(&body->bytes, content_size), content_size, packed,
			       size) == content_size &&
	       split_columns(body);
}

void block_body_release(struct block_body *body)
{
	buffer_release(&body->bytes);
}
