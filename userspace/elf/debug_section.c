#include "elf/debug_section.h"

#include <endian.h>
#include <sys/param.h>
#include <zlib.h>
#include <zstd.h>

static struct elf_debug_section with_standard_header(const struct elf_file *elf,
						     struct elf_range range)
{
	Elf64_Chdr header;

	if (range.size < sizeof(header) ||
	    !elf_file_read(elf, range.offset, &header, sizeof(header)))
		return (struct elf_debug_section){ 0 };
	return (struct elf_debug_section){
		.range = elf_range_part(range, sizeof(header), UINT64_MAX),
		.compression = header.ch_type == ELF_ZLIB || header.ch_type == ELF_ZSTD
				       ? header.ch_type
				       : ELF_UNKNOWN_COMPRESSION,
		.unpacked_size = header.ch_size,
	};
}

static struct elf_debug_section with_gnu_header(const struct elf_file *elf, struct elf_range range)
{
	struct __attribute__((packed)) {
		char magic[4];
		uint64_t big_endian_size;
	} header;

	if (range.size < sizeof(header) ||
	    !elf_file_read(elf, range.offset, &header, sizeof(header)) ||
	    memcmp(header.magic, "ZLIB", sizeof(header.magic)) != 0)
		return (struct elf_debug_section){ 0 };
	return (struct elf_debug_section){
		.range = elf_range_part(range, sizeof(header), UINT64_MAX),
		.compression = ELF_ZLIB,
		.unpacked_size = be64toh(header.big_endian_size),
	};
}

struct elf_debug_section elf_debug_section_find(const struct elf_file *elf, const char *name)
{
	AUTO(memory_release) char *standard = string_format(".debug_%s", name);
	AUTO(memory_release) char *gnu = string_format(".zdebug_%s", name);
	const struct elf_section *section = elf_file_section(elf, standard);

	if (section && section->flags & SHF_COMPRESSED)
		return with_standard_header(elf, section->range);
	if (section)
		return (struct elf_debug_section){ .range = section->range };
	section = elf_file_section(elf, gnu);
	return section ? with_gnu_header(elf, section->range) : (struct elf_debug_section){ 0 };
}

static bool unpack(enum elf_compression compression, struct cursor in, void *out, size_t size)
{
	uLongf unpacked = size;

	if (compression == ELF_ZSTD)
		return ZSTD_decompress(out, size, in.at, in.left) == size;
	return compression == ELF_ZLIB && uncompress(out, &unpacked, in.at, in.left) == Z_OK &&
	       unpacked == size;
}

struct elf_reader elf_debug_section_read(const struct elf_file *elf, const char *name)
{
	struct elf_debug_section section = elf_debug_section_find(elf, name);

	if (section.compression == ELF_NOT_COMPRESSED)
		return elf_reader_stream(elf, section.range);

	AUTO(elf_reader_release) struct elf_reader packed = elf_reader_stream(elf, section.range);
	struct buffer plain = { 0 };

	if (MAX(section.range.size, section.unpacked_size) > ELF_MAX_UNPACKED_BYTES ||
	    !unpack(section.compression, elf_reader_view(&packed, 0, section.range.size),
		    buffer_extend(&plain, section.unpacked_size), section.unpacked_size))
		buffer_release(&plain);
	return elf_reader_holding(plain);
}
