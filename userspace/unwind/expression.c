#include "unwind/expression.h"

#include <dwarf.h>

#include "arch/hooks.h"

static bool take(struct cursor *in, uint8_t operation)
{
	return in->left && *in->at == operation && cursor_skip(in, 1);
}

/* One of the 32 operations from @first on that hold their operand themselves. */
static bool take_numbered(struct cursor *in, uint8_t first, uint64_t *number)
{
	uint8_t operation;

	if (!cursor_u8(in, &operation))
		return false;
	*number = (uint8_t)(operation - first);
	return *number < 32;
}

/* OpenSSL's multiplication keeps its way out above an array whose length is in a register. */
static uint8_t take_index(struct cursor *in)
{
	struct cursor ahead = *in;
	uint64_t number;

	if (!take_numbered(&ahead, DW_OP_breg0, &number) || number >= REGISTER_PC ||
	    !take(&ahead, 0) || !take(&ahead, DW_OP_lit0 + ARCH_WORD) || !take(&ahead, DW_OP_mul) ||
	    !take(&ahead, DW_OP_plus) || !take(&ahead, DW_OP_deref))
		return 0;
	*in = ahead;
	return number + 1;
}

struct expression expression_recognise(struct cursor in)
{
	struct expression found = { .kind = EXPRESSION_OFFSET };
	bool good = take_numbered(&in, DW_OP_breg0, &found.base) && cursor_sleb(&in, &found.offset);

	found.index = take_index(&in);
	if (good && (found.index || take(&in, DW_OP_deref))) {
		found.kind = EXPRESSION_INDIRECT;
		good = !take(&in, DW_OP_plus_uconst) || cursor_uleb(&in, &found.addend);
	} else if (good && in.left) {
		found.kind = EXPRESSION_BY_ADDRESS;
		good = arch_read_address_test(&in, &found.addend);
	}
	return good && !in.left ? found : (struct expression){ .kind = EXPRESSION_OTHER };
}
