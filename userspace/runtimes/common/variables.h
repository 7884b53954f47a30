/* Finds a runtime's variables in its ELF file. */
#pragma once

#include "core/runtime_records.h"
#include "elf/elf_file.h"
#include "runtimes/common/target.h"

/* Returns whether @elf defines @name. A step resolves *out with data_symbol_address(). */
bool variable_find(struct elf_file *elf, const char *name, struct data_symbol *out);
/* Where the variable is in @target, or 0. */
uint64_t variable_address(struct target *target, struct data_symbol symbol);
