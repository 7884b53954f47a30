/*
 * The memory of a V8 like that of Node.js 26. In app.js, main() is interpreted at line 2. It has
 * called outer(), whose optimised code is at line 3, and there in an inlined inner() at line 4.
 */
#pragma once

#include "arch_frame.h"
#include "fake_process.h"
#include "runtimes/v8/v8.h"

/* All that matters is in one page of the heap, which starts with a struct v8_fixture_header. */
#define V8_FIXTURE_PAGE UINT64_C(0x40000)

struct v8_fixture_header {
	uint64_t flags;
	uint64_t registers[REGISTERS];
};

struct v8_fixture_function {
	uint64_t function, shared, scope;
};

struct v8_fixture {
	struct fake_process process;
	struct v8_layout layout;
	struct v8_fixture_function main, outer, inner;
	uint64_t script, code;
	uint64_t instructions; /* The start of outer()'s. */
	uint64_t fp;           /* Its frame. */
};

void v8_fixture_build(struct v8_fixture *fixture);
void v8_fixture_release(struct v8_fixture *fixture);
/* Each returns a tagged pointer. The object has up to three @fields after its map. */
uint64_t v8_fixture_object(struct v8_fixture *fixture, uint16_t type, uint64_t first,
			   uint64_t second, uint64_t third);
uint64_t v8_fixture_string(struct v8_fixture *fixture, const char *latin_1);
void v8_fixture_set(struct v8_fixture *fixture, uint64_t object, uint64_t offset, uint64_t value);
void v8_fixture_set_register(struct v8_fixture *fixture, int number, uint64_t value);
void v8_fixture_rename(struct v8_fixture *fixture, struct v8_fixture_function function,
		       uint64_t name);
