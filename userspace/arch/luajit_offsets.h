/* LuaJIT exports no description of itself, but its interpreter is assembly that seldom changes. */
#pragma once

#include "elf/elf_file.h"
#include "runtimes/luajit/layout.h"

/* Reads the offsets out of it. False for a kind of build that the step does not know. */
bool arch_read_luajit_offsets(const struct elf_file *elf, struct luajit_layout *out);
