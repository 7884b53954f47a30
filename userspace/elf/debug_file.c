/* Finds the symbols that were stripped from a file. */
#include <lzma.h>
#include <zlib.h>

#include "elf/debug_place.h"
#include "elf/elf_reader.h"

#define MAX_EMBEDDED_BYTES (64 << 20)
/* xz -9 declares a dictionary of 64 MiB, of which a small file touches little. */
#define MAX_DECODER_BYTES (80 << 20)
#define MAX_CHECKSUMMED_BYTES (UINT64_C(1) << 30)

struct debug_link {
	char name[ELF_MAX_STRING];
	uint32_t checksum;
};

static bool read_debug_link(const struct elf_file *elf, struct debug_link *link)
{
	const struct elf_section *section = elf_file_section(elf, ".gnu_debuglink");
	if (!section)
		return false;

	AUTO(elf_reader_release) struct elf_reader reader = elf_reader_stream(elf, section->range);

	elf_reader_string(&reader, 0, link->name);
	return link->name[0] && strlen(link->name) <= NAME_MAX &&
	       elf_reader_read(&reader, (strlen(link->name) + 4) & ~(size_t)3, &link->checksum,
			       sizeof(link->checksum));
}

static bool has_checksum(const struct elf_file *file, uint32_t expected)
{
	AUTO(elf_reader_release)
	struct elf_reader reader =
		elf_reader_stream(file, (struct elf_range){ .size = file->size });
	uint32_t checksum = 0;

	if (file->size > MAX_CHECKSUMMED_BYTES)
		return false;
	for (uint64_t at = 0; at < file->size; at += ELF_STREAM_STRIDE) {
		struct cursor in = elf_reader_view(&reader, at, ELF_STREAM_STRIDE);

		checksum = crc32_z(checksum, in.at, in.left);
	}
	return checksum == expected;
}

/* Without a @link, the build id alone decides. */
static bool is_debug_file_of(const struct elf_file *elf, int fd, const struct debug_link *link)
{
	AUTO(elf_file_release) struct elf_file *debug = NULL;
	AUTO(error_release) struct error *err = elf_file_open(fd, &debug);

	return !err && strcmp(debug->build_id, elf->build_id) == 0 &&
	       (!link || has_checksum(debug, link->checksum));
}

int elf_file_find_debug_file(struct elf_file *elf, debug_opener *opener, void *context)
{
	struct debug_query query = { .place = DEBUG_BY_BUILD_ID };
	struct debug_link link = { 0 };

	memcpy(query.build_id, elf->build_id, sizeof(query.build_id));
	if (read_debug_link(elf, &link))
		memcpy(query.link_name, link.name, strlen(link.name));
	for (; query.place < DEBUG_PLACES; query.place++) {
		AUTO(fd_release) int fd = opener(context, &query);

		if (fd < 0 ||
		    is_debug_file_of(elf, fd, query.place == DEBUG_BY_BUILD_ID ? NULL : &link))
			return fd_take(&fd);
	}
	return -1;
}

static bool decompress(struct elf_reader *reader, struct buffer *out)
{
	AUTO(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&stream, MAX_DECODER_BYTES, 0);

	while (status == LZMA_OK && out->size < MAX_EMBEDDED_BYTES) {
		if (!stream.avail_in) {
			struct cursor in =
				elf_reader_view(reader, stream.total_in, ELF_STREAM_STRIDE);

			stream.next_in = in.at;
			stream.avail_in = in.left;
		}
		stream.avail_out = ELF_STREAM_STRIDE;
		stream.next_out = buffer_extend(out, stream.avail_out);
		status = lzma_code(&stream, LZMA_RUN);
		out->size -= stream.avail_out;
	}
	return status == LZMA_STREAM_END;
}

struct elf_file *elf_file_open_embedded(const struct elf_file *elf)
{
	const struct elf_section *section = elf_file_section(elf, ".gnu_debugdata");
	if (!section)
		return NULL;

	AUTO(elf_reader_release) struct elf_reader reader = elf_reader_stream(elf, section->range);
	AUTO(buffer_release) struct buffer image = { 0 };
	struct elf_file *embedded = NULL;

	if (decompress(&reader, &image))
		error_free(elf_file_open_image(&image, &embedded));
	return embedded;
}
