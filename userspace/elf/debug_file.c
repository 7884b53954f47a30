/* Finds the symbols that were stripped from a file. */
#include <fcntl.h>
#include <linux/openat2.h>
#include <lzma.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/io.h"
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
	return link->name[0] && !strchr(link->name, '/') &&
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

static int open_in_root(int root_fd, const char *path, uint64_t flags)
{
	AUTO(fd_release)
	int fd = io_open_resolved(root_fd, path, flags, RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS);
	struct stat status;

	return fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? fd_take(&fd) : -1;
}

/* Takes @path. Without a @link, the build id alone decides. */
static int open_candidate(const struct elf_file *elf, int root_fd, char *path,
			  const struct debug_link *link)
{
	AUTO(memory_release) char *owned = path;
	/* Opening a device can do something, so look before opening. */
	AUTO(fd_release) int place = open_in_root(root_fd, owned, O_PATH);
	if (place < 0)
		return -1;

	AUTO(fd_release) int fd = open_in_root(root_fd, owned, O_RDONLY | O_NONBLOCK | O_NOCTTY);
	if (fd < 0)
		return -1;

	AUTO(elf_file_release) struct elf_file *debug = NULL;
	AUTO(error_release) struct error *err = elf_file_open(fd, &debug);

	if (err || strcmp(debug->build_id, elf->build_id) != 0 ||
	    (link && !has_checksum(debug, link->checksum)))
		return -1;
	return fd_take(&fd);
}

int elf_file_open_debug_file(struct elf_file *elf, int root_fd, const char *path)
{
	static const struct {
		const char *before, *after;
	} places[] = { { "", "" }, { "", ".debug/" }, { ELF_SYSTEM_DEBUG_DIRECTORY "/", "" } };
	const char *slash = strrchr(path, '/');
	int directory_length = slash ? (int)(slash - path) + 1 : 0;
	struct debug_link link;
	int fd = -1;

	if (elf->build_id[0])
		fd = open_candidate(elf, root_fd,
				    elf_build_id_path(ELF_SYSTEM_DEBUG_DIRECTORY, elf->build_id),
				    NULL);
	if (fd >= 0 || !read_debug_link(elf, &link))
		return fd;
	for (size_t i = 0; fd < 0 && i < COUNT_OF(places); i++)
		fd = open_candidate(elf, root_fd,
				    string_format("%s%.*s%s%s", places[i].before, directory_length,
						  path, places[i].after, link.name),
				    &link);
	return fd;
}

char *elf_build_id_path(const char *directory, const char *build_id)
{
	return string_format("%s/.build-id/%.2s/%s.debug", directory, build_id, build_id + 2);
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
