/* Where a file keeps its symbols. */
#pragma once

#include "elf/structure.h"

/* Both ranges are empty if the file has no such table. */
struct elf_symbol_section {
	struct elf_range symbols;
	struct elf_range names;
};

/* .symtab, which lists every function. */
struct elf_symbol_section elf_full_symbols(const struct elf_file *elf);
/* .dynsym, which lists those that are exported. */
struct elf_symbol_section elf_dynamic_symbols(const struct elf_file *elf);

/* Whether @name is that of code which signal handlers return to, in a C library or in Go. */
bool elf_is_signal_trampoline(const char *name);
