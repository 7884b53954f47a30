#include "runtimes/common/variables.h"

#include "elf/exports.h"

bool variable_find(struct elf_file *elf, const char *name, struct data_symbol *out)
{
	uint64_t address;

	if (!elf_file_find_symbol(elf, name, &address))
		return false;

	uint64_t slot = elf_find_got_slot(elf, address);

	out->is_slot = slot != 0;
	return !__builtin_add_overflow(slot ?: address, 0, &out->address);
}

uint64_t variable_address(struct target *target, struct data_symbol symbol)
{
	uint64_t address = target->bias + symbol.address;

	return symbol.is_slot ? target_u64(target, address) : address;
}
