#pragma once

#include "symbols/name_store.h"

/*
 * Writes a symbol as it is shown: C++ and Rust demangled, with no parameter list, hash or symbol
 * version. A name that does not fit ends in "...".
 */
void demangle(const char *symbol, char out[MAX_NAME_BYTES]);
