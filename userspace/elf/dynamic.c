#include "elf/dynamic.h"

#include "elf/window.h"

#define MAX_DYNAMIC_ENTRIES 4096

uint64_t elf_dynamic_value(const struct elf_file *elf, int64_t tag)
{
	const struct elf_segment *segment = elf_file_segment(elf, PT_DYNAMIC);
	if (!segment)
		return 0;

	AUTO(elf_window_release) struct elf_window window = elf_window_stream(elf, segment->range);
	Elf64_Dyn entry;
	struct cursor in = elf_window_view(&window, 0, MAX_DYNAMIC_ENTRIES * sizeof(entry));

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

/* The first relative relocation at @address or, if that is 0, to @value. */
static Elf64_Rela find_relative(const struct elf_file *elf, uint64_t address, uint64_t value)
{
	AUTO(elf_window_release)
	struct elf_window window =
		elf_window_stream(elf, elf_dynamic_range(elf, DT_RELA, DT_RELASZ));
	Elf64_Rela entry;

	for (uint64_t at = 0; elf_window_read(&window, at, &entry, sizeof(entry));
	     at += sizeof(entry)) {
		if (ELF64_R_TYPE(entry.r_info) == R_X86_64_RELATIVE &&
		    (address ? entry.r_offset == address : (uint64_t)entry.r_addend == value))
			return entry;
	}
	return (Elf64_Rela){ 0 };
}

uint64_t elf_read_pointer(const struct elf_file *elf, uint64_t address)
{
	uint64_t value;

	if (!elf_file_read_at(elf, address, &value, sizeof(value)))
		return 0;
	return value ? value : (uint64_t)find_relative(elf, address, 0).r_addend;
}

uint64_t elf_find_relocated_pointer(const struct elf_file *elf, uint64_t value)
{
	return find_relative(elf, 0, value).r_offset;
}
