/* Finds where in its source a frame was, and through which inlined calls. */
#pragma once

#include "runtimes/v8/objects.h"

#define V8_NO_POSITION (-1)

struct v8_position {
	int64_t offset;   /* In the script's source, or V8_NO_POSITION. */
	int64_t inlining; /* Which inlined call it is in, or -1 for none. */
};

/* The compiled code that holds an address. */
struct v8_compiled {
	uint64_t stream, code; /* The objects that hold it and that describe it. */
	uint64_t data;         /* Sparkplug's bytecode, or an optimiser's deoptimisation data. */
	uint64_t start, size;  /* Of its instructions. */
	uint64_t offset;       /* Of the address, from their start. */
	bool is_call;          /* The address is the last byte of a call. */
	bool is_baseline, is_maglev;
};

/* Fails unless the instruction of @place, which has an address, is still there. */
bool v8_compiled_find(struct target *target, uint64_t place, struct v8_compiled *out);

/*
 * These two give an offset in the source of @function, or V8_NO_POSITION. They check that the
 * function is still where it was. @place is the interpreter's.
 */
int64_t v8_interpreted_position(struct target *target, const struct v8_function *function,
				uint64_t place);
int64_t v8_baseline_position(struct target *target, const struct v8_function *function,
			     const struct v8_compiled *compiled);

/* The SharedFunctionInfo that optimised code was compiled for. */
uint64_t v8_optimized_function(struct target *target, const struct v8_compiled *compiled);
struct v8_position v8_optimized_position(struct target *target, const struct v8_compiled *compiled);
/*
 * Moves *@position, which is in an inlined call, out to that call. Returns the SharedFunctionInfo
 * that was called, or 0.
 */
uint64_t v8_leave_inlined_call(struct target *target, const struct v8_compiled *compiled,
			       struct v8_position *position);
