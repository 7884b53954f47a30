#include "cpython_fixture.h"

static const struct python_layout *const layout = &cpython_layouts[LAYOUT_OF(13)];

static uint64_t place_string(struct fake_process *process, const char *text)
{
	uint64_t string = fake_place(process, NULL, layout->ascii_text + strlen(text));

	fake_write_u64(process, string + PYTHON_STRING_LENGTH, strlen(text));
	fake_write_u64(process, string + PYTHON_STRING_STATE,
		       PYTHON_STATE_COMPACT | PYTHON_STATE_ASCII | 1 << PYTHON_STATE_WIDTH_SHIFT);
	fake_write(process, string + layout->ascii_text, text, strlen(text));
	return string;
}

/* Its first instruction is on line 10, its second on line 12, and its third on line 7. */
static uint64_t place_code(struct cpython_fixture *fixture, const char *name)
{
	static const uint8_t table[] = {
		0x80, 0, 0x80 | 12 << 3, 0, 0, 0x80 | 13 << 3, 5 << 1 | 1
	};
	struct fake_process *process = &fixture->process;
	uint64_t lines = fake_place(process, NULL, PYTHON_BYTES_CONTENT + sizeof(table));
	uint64_t code = fake_place(process, NULL, layout->code_instructions);

	fake_write_u64(process, lines + PYTHON_OBJECT_SIZE, sizeof(table));
	fake_write(process, lines + PYTHON_BYTES_CONTENT, table, sizeof(table));
	fake_write_u64(process, code + PYTHON_OBJECT_TYPE, fixture->file.code_type.address);
	fake_write_u64(process, code + PYTHON_OBJECT_SIZE, 3);
	fake_write_u64(process, code + layout->code_first_line, 10);
	fake_write_u64(process, code + layout->code_lines, lines);
	fake_write_u64(process, code + layout->code_name, place_string(process, name));
	fake_write_u64(process, code + layout->code_file, place_string(process, "/srv/app.py"));
	return code;
}

static uint64_t place_frame(struct fake_process *process, uint64_t caller, uint64_t code,
			    uint64_t instruction)
{
	uint64_t frame = fake_place(process, NULL, PYTHON_FRAME_BYTES);

	fake_write_u64(process, frame + layout->frame_previous, caller);
	fake_write_u64(process, frame + layout->frame_code, code);
	fake_write_u64(process, frame + layout->frame_instruction,
		       code + layout->code_instructions + instruction * PYTHON_INSTRUCTION_BYTES);
	return frame;
}

void cpython_fixture_build(struct cpython_fixture *fixture, const char *inner_name)
{
	struct fake_process *process = &fixture->process;

	*fixture = (struct cpython_fixture){ .file.layout = *layout };
	fixture->file.runtime.address = fake_place(process, NULL, layout->runtime_interpreters + 8);
	fixture->file.code_type.address = FAKE_BASE + 8;

	uint64_t interpreter = fake_place(process, NULL, layout->interpreter_threads + 8);
	uint64_t thread = fake_place(process, NULL, layout->thread_id + 8);

	fixture->entry_frame = place_frame(process, 0, 0, 0);
	fake_write(process, fixture->entry_frame + layout->frame_owner, &layout->entry_owner, 1);
	fixture->outer_frame =
		place_frame(process, fixture->entry_frame, place_code(fixture, "outer"), 1);
	fixture->inner_frame =
		place_frame(process, fixture->outer_frame, place_code(fixture, inner_name), 2);
	fake_write_u64(process, fixture->file.runtime.address + layout->runtime_interpreters,
		       interpreter);
	fake_write_u64(process, interpreter + layout->interpreter_threads, thread);
	fake_write_u64(process, thread + layout->thread_id, CPYTHON_FIXTURE_THREAD_POINTER);
	fake_write_u64(process, thread + layout->thread_frame, fixture->inner_frame);
}

void cpython_fixture_release(struct cpython_fixture *fixture)
{
	fake_process_release(&fixture->process);
}
