/* Sorts the samples that fall short by program, and by what is to blame. */
#pragma once

#include "query/result.h"
#include "runtimes/jitfiles/jit_writers.h"
#include "runtimes/registry.h"

enum flaw {
	FLAW_TRUNCATED,
	FLAW_UNNAMED, /* The leaf, as in every summary. */
	FLAW_NO_SCRIPT,
};

struct finding {
	uint32_t flaw;
	uint32_t root; /* For FLAW_TRUNCATED, the enum stack_root. */
	/* Of the image to blame. A process's JIT code has no path here, so that all processes count
	 * as one. */
	uint32_t path, kind, problem, build_id;
	uint64_t runtime; /* For FLAW_NO_SCRIPT, its id. */
	uint64_t samples;
};

struct program {
	uint32_t comm, exe;
	uint64_t samples, flawed;
	const struct jit_writer *runtime; /* NULL unless it is a JIT that we know. */
	bool has_jit_names;
	bool is_jit_read; /* The agent reads its generated code, with no help from flags. */
	ARRAY(struct finding) findings; /* The largest first. */
};

/* Those with the most flawed samples come first. Strings are those of the result's profile. */
typedef ARRAY(struct program) program_list;

program_list programs_examine(const struct query_result *result);
void programs_release(program_list *programs);
