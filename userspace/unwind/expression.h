/* Recognises the few DWARF expressions that compilers, linkers and assembly authors write. */
#pragma once

#include "arch/cfi_state.h"
#include "base/cursor.h"

struct expression expression_recognise(struct cursor in);
