/* Gathers the frames of one sample of `perf script`, which come leaf first. */
#pragma once

#include "formats/import.h"
#include "formats/perf_script/perf_script_line.h"

struct perf_frame {
	struct profile_function function;
	struct profile_frame frame;
	uint64_t address;
};

struct perf_stack {
	ARRAY(struct perf_frame) frames;
	bool has_user_frame;
	bool is_truncated;
	struct intern starts; /* Of the functions of all samples so far. */
};

struct perf_stack perf_stack_create(void);
void perf_stack_release(struct perf_stack *stack);
struct error *perf_stack_add_frame(struct perf_stack *stack, struct import *import,
				   const struct frame_line *line);
/* Takes @line if it is the field "srcline" of the last frame. */
bool perf_stack_add_source(struct perf_stack *stack, struct import *import, char *line);
/* Adds the stack to the profile, returns its id, and leaves @stack empty. */
uint32_t perf_stack_finish(struct perf_stack *stack, struct import *import);
