/* Runs V8's step on a fixture, from the registers at the start of its page. */
#pragma once

#include "fake_walk.h"
#include "runtimes/v8/lines.h"
#include "runtimes/v8/steps.h"
#include "v8_fixture.h"

/* All code counts as anonymous, and a return address of 0 ends the stack. */
static inline struct walk *v8_fixture_walk(struct v8_fixture *fixture, int most_steps)
{
	struct walk *walk = fake_walk_begin(&fixture->process, RUNTIME_ID(v8), &fixture->layout,
					    sizeof(fixture->layout));
	struct v8_fixture_header header;
	int outcome = UNWIND_CONTINUES;

	v8_lines_forget();
	fake_read(&fixture->process, V8_FIXTURE_PAGE, &header, sizeof(header));
	memcpy(walk->unwind.registers, header.registers, sizeof(header.registers));
	unwind_begin(&walk->unwind);
	walk->unwind.interrupted = true;
	walk->frame.file = FILE_JIT;
	for (; most_steps && outcome == UNWIND_CONTINUES; most_steps--)
		outcome = walk->unwind.registers[REGISTER_PC] ? v8_unwind(walk) : UNWIND_WHOLE;
	walk->sample.outcome = outcome;
	return walk;
}

static inline struct user_frame v8_walked_frame(const struct walk *walk, size_t index)
{
	return (struct user_frame){ .file = walk->words[2 * index],
				    .location = walk->words[2 * index + 1] };
}
