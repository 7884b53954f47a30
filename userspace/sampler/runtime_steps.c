/*
 * Dead code is not free: every kernel analyses it, and before Linux 6.8 the verifier checks each
 * global function in it. But libbpf links only the functions that a program calls. So the calls to
 * a runtime's functions, which are known by their prefix, are pointed at an empty one.
 */
#include "sampler/runtime_steps.h"

#include <libelf.h>
#include <stdbool.h>
#include <string.h>

#include "runtimes/table.h"

#define STAND_IN "step_left_out"
#define PREFIX_ROW(name, unwind, side_step) [RUNTIME_ID(name)] = #name "_",

struct symbols {
	Elf *elf;
	const Elf64_Sym *items;
	size_t names; /* A section's index. */
};

static const char *symbol_name(const struct symbols *symbols, size_t index)
{
	return elf_strptr(symbols->elf, symbols->names, symbols->items[index].st_name);
}

static bool is_left_out(const char *function, uint32_t kept)
{
	static const char *const prefixes[] = { RUNTIME_TABLE(PREFIX_ROW) };

	for (int id = RUNTIME_NONE + 1; id < RUNTIME_IDS; id++) {
		if (strncmp(function, prefixes[id], strlen(prefixes[id])) == 0)
			return !(kept & 1u << id);
	}
	return false;
}

static void redirect_calls(Elf *elf, const Elf64_Shdr *header, Elf64_Rel *relocations,
			   uint32_t kept)
{
	Elf_Scn *table = elf_getscn(elf, header->sh_link);
	const struct symbols symbols = { .elf = elf,
					 .items = elf_getdata(table, NULL)->d_buf,
					 .names = elf64_getshdr(table)->sh_link };
	size_t stand_in = 0;

	while (strcmp(symbol_name(&symbols, stand_in), STAND_IN) != 0)
		stand_in++;
	for (size_t i = 0; i < header->sh_size / sizeof(*relocations); i++) {
		Elf64_Xword *info = &relocations[i].r_info;

		if (ELF64_R_TYPE(*info) == R_BPF_64_32 &&
		    is_left_out(symbol_name(&symbols, ELF64_R_SYM(*info)), kept))
			*info = ELF64_R_INFO(stand_in, R_BPF_64_32);
	}
}

void runtime_steps_keep(void *object, size_t size, uint32_t kept)
{
	elf_version(EV_CURRENT);

	Elf *elf = elf_memory(object, size);

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const Elf64_Shdr *header = elf64_getshdr(section);

		if (header->sh_type == SHT_REL)
			redirect_calls(elf, header, (void *)((char *)object + header->sh_offset),
				       kept);
	}
	elf_end(elf);
}
