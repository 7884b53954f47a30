/* The memory of a CPython 3.13 whose one thread runs outer(), at line 12, and in it inner(). */
#pragma once

#include "fake_process.h"
#include "runtimes/cpython/cpython.h"

#define CPYTHON_FIXTURE_THREAD_POINTER 0x7777

struct cpython_fixture {
	struct fake_process process;
	struct python_file file;
	uint64_t inner_frame, outer_frame, entry_frame;
};

void cpython_fixture_build(struct cpython_fixture *fixture, const char *inner_name);
void cpython_fixture_release(struct cpython_fixture *fixture);
