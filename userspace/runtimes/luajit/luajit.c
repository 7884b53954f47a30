#include "arch/luajit_offsets.h"
#include "runtimes/common/runtime.h"

#define MARK "luaJIT_setmode"

static bool inspect(struct elf_file *elf, struct runtime_file *out)
{
	return elf_file_find_symbol(elf, MARK, &out->anchor_address) &&
	       arch_read_luajit_offsets(elf, RUNTIME_LAYOUT(out->layout, struct luajit_layout));
}

const struct runtime luajit_runtime = {
	.name = "luajit",
	.title = "LuaJIT",
	.slot = SLOT_NATIVE_STACK,
	.symbols = { MARK },
	.inspect = inspect,
};
