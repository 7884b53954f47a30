#include "elf/dynamic.h"

#include <sys/param.h>

#include "arch.h"
#include "elf/elf_reader.h"

#define MAX_DYNAMIC_ENTRIES 4096

uint64_t elf_dynamic_value(const struct elf_file *elf, int64_t tag)
{
	const struct elf_segment *segment = elf_file_segment(elf, PT_DYNAMIC);
	if (!segment)
		return 0;

	AUTO(elf_reader_release) struct elf_reader reader = elf_reader_stream(elf, segment->range);
	Elf64_Dyn entry;
	struct cursor in = elf_reader_view(&reader, 0, MAX_DYNAMIC_ENTRIES * sizeof(entry));

	while (cursor_read(&in, &entry, sizeof(entry)) && entry.d_tag != DT_NULL) {
		if (entry.d_tag == tag)
			return entry.d_un.d_val;
	}
	return 0;
}

struct elf_range elf_dynamic_range(const struct elf_file *elf, int64_t address_tag,
				   int64_t size_tag)
{
	return elf_range_part(elf_file_range_at(elf, elf_dynamic_value(elf, address_tag), 0), 0,
			      elf_dynamic_value(elf, size_tag));
}

static struct elf_reader open_relocations(const struct elf_file *elf)
{
	return elf_reader_stream(elf, elf_dynamic_range(elf, DT_RELA, DT_RELASZ));
}

static bool next_relative(struct elf_reader *relocations, uint64_t *position, Elf64_Rela *out)
{
	while (elf_reader_read(relocations, *position, out, sizeof(*out))) {
		*position += sizeof(*out);
		if (ELF64_R_TYPE(out->r_info) == ARCH_RELOCATION_RELATIVE)
			return true;
	}
	return false;
}

size_t elf_read_pointers(const struct elf_file *elf, struct elf_range range, uint64_t *out,
			 size_t most)
{
	size_t count = MIN(range.size / sizeof(*out), most), missing = 0;

	if (!count || !elf_file_read(elf, range.offset, out, count * sizeof(*out)))
		return 0;
	for (size_t i = 0; i < count; i++)
		missing += !out[i];

	AUTO(elf_reader_release) struct elf_reader relocations = open_relocations(elf);
	Elf64_Rela entry;

	for (uint64_t at = 0; missing && next_relative(&relocations, &at, &entry);) {
		uint64_t index = (entry.r_offset - range.address) / sizeof(*out);

		if (index < count && !out[index]) {
			out[index] = entry.r_addend;
			missing--;
		}
	}
	return count;
}

uint64_t elf_read_pointer(const struct elf_file *elf, uint64_t address)
{
	uint64_t value;

	return elf_read_pointers(elf, elf_file_range_at(elf, address, 0), &value, 1) ? value : 0;
}

uint64_t elf_find_relocated_pointer(const struct elf_file *elf, uint64_t value)
{
	AUTO(elf_reader_release) struct elf_reader relocations = open_relocations(elf);
	Elf64_Rela entry;

	for (uint64_t at = 0; next_relative(&relocations, &at, &entry);) {
		if ((uint64_t)entry.r_addend == value)
			return entry.r_offset;
	}
	return 0;
}
