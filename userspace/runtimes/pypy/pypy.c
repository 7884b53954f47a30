#include "runtimes/common/runtime.h"

#define MARK "rpython_startup_code"

/* The step needs no layout: each frame proves its own. */
static bool inspect(struct elf_file *elf, struct runtime_file *out)
{
	return elf_file_find_symbol(elf, MARK, &out->anchor_address);
}

const struct runtime pypy_runtime = {
	.name = "pypy",
	.title = "PyPy",
	.slot = SLOT_NATIVE_STACK,
	.symbols = { MARK },
	.inspect = inspect,
};
