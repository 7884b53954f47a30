#include "symbols/name_store.h"

#include <zstd.h>

#include "base/scope.h"

/* Each look-up unpacks a chunk: more names would pack better, and take longer to read. */
#define CHUNK_NAMES 32
#define COMPRESSION_LEVEL (-1)

static void flush(struct name_writer *writer)
{
	size_t room = ZSTD_compressBound(writer->chunk.size);

	if (!writer->compressor)
		writer->compressor = ZSTD_createCCtx();

	void *packed = buffer_extend(writer->out, room);
	size_t size = writer->compressor ? ZSTD_compressCCtx(writer->compressor, packed, room,
							     writer->chunk.bytes,
							     writer->chunk.size, COMPRESSION_LEVEL)
					 : 0;

	/* Only a lack of memory can fail it, and then the chunk reads as having no names. */
	writer->out->size -= ZSTD_isError(size) ? room : room - size;
	array_push(&writer->ends, writer->out->size);
	writer->chunk.size = 0;
}

uint32_t name_writer_add(struct name_writer *writer, const char *name)
{
	buffer_append(&writer->chunk, name, strnlen(name, MAX_NAME_BYTES - 1));
	buffer_u8(&writer->chunk, 0);
	if (++writer->count % CHUNK_NAMES == 0)
		flush(writer);
	return writer->count - 1;
}

void name_writer_finish(struct name_writer *writer)
{
	if (writer->chunk.size)
		flush(writer);
	buffer_append(writer->out, writer->ends.items, writer->ends.count * sizeof(uint32_t));
	buffer_u32(writer->out, writer->ends.count);
}

void name_writer_release(struct name_writer *writer)
{
	buffer_release(&writer->chunk);
	array_release(&writer->ends);
	ZSTD_freeCCtx(TAKE(writer->compressor));
}

static bool word_from_end(struct cursor store, uint64_t words, uint32_t *out)
{
	return cursor_skip(&store, store.left - words * sizeof(*out)) && cursor_u32(&store, out);
}

static bool find_chunk(struct cursor store, uint32_t index, struct cursor *out)
{
	uint32_t count, start = 0, end;

	if (!word_from_end(store, 1, &count) || index >= count)
		return false;

	uint64_t place = (uint64_t)count - index + 1;

	return word_from_end(store, place, &end) &&
	       (!index || word_from_end(store, place + 1, &start)) && cursor_skip(&store, start) &&
	       cursor_slice(&store, (uint64_t)end - start, out);
}

const char *name_store_get(struct cursor store, uint32_t number)
{
	static char text[CHUNK_NAMES * MAX_NAME_BYTES];
	static ZSTD_DCtx *decompressor;
	struct cursor packed;
	const char *name = NULL;

	if (!decompressor)
		decompressor = ZSTD_createDCtx();
	if (!decompressor || !find_chunk(store, number / CHUNK_NAMES, &packed))
		return NULL;

	size_t size = ZSTD_decompressDCtx(decompressor, text, sizeof(text), packed.at, packed.left);
	struct cursor in = cursor_over(text, ZSTD_isError(size) ? 0 : size);

	for (uint32_t i = 0; i <= number % CHUNK_NAMES; i++) {
		if (!cursor_string(&in, &name))
			return NULL;
	}
	return name;
}
