/* Each linker and each mode has its own layout, so the stubs are decoded rather than counted. */
#include "arch/hooks.h"
#include "arch/x86_64/instruction.h"

#define STUB_ALIGNMENT 8

/* With IBT the lazy half of a stub stands alone, and says only which relocation it is for. */
static uint64_t slot_of_relocation(struct elf_reader *relocations, uint64_t number)
{
	Elf64_Rela entry;

	return elf_reader_read(relocations, number * sizeof(entry), &entry, sizeof(entry))
		       ? entry.r_offset
		       : 0;
}

/* A stub ends at the first aligned address after a jump. */
struct plt_stub arch_read_plt_stub(struct elf_reader *code, struct elf_reader *relocations,
				   uint64_t *position)
{
	struct plt_stub stub = { .address = code->range.address + *position };
	struct instruction instruction;
	bool jumped = false, is_header = false;

	while (!jumped || *position % STUB_ALIGNMENT) {
		uint64_t address = code->range.address + *position;

		if (!instruction_decode(
			    elf_reader_view(code, *position, ARCH_MAX_INSTRUCTION_BYTES), address,
			    &instruction)) {
			*position = code->range.size;
			return stub;
		}
		*position += instruction.size;
		jumped |= instruction.kind == INSTRUCTION_JUMP;
		if (instruction.kind == INSTRUCTION_JUMP && instruction.memory)
			stub.slot = instruction.memory;
		if (instruction.kind != INSTRUCTION_PUSH)
			continue;
		is_header |= instruction.memory != 0;
		stub.lazy = address;
		if (!stub.slot)
			stub.slot = slot_of_relocation(relocations, instruction.constant);
	}
	stub.size = is_header ? 0 : code->range.address + *position - stub.address;
	return stub;
}
