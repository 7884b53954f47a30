#pragma once

/*
 * libiberty stops decoding a part of a legacy Rust name at its first character that is not ASCII,
 * and copies the rest. This decodes, in place, what it left in @name.
 */
void rust_finish_unescaping(char *name);
