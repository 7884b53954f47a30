#pragma once

#include "runtimes/jitfiles/code_reader.h"

/*
 * Reads @input whole and in pieces, and aborts unless both give the same events, and a map of them
 * finds each piece of code where it was put.
 */
void code_check(const struct code_format *format, struct cursor input);
