#include "fake_process.h"

struct note {
	uint64_t key, value;
};

void fake_process_release(struct fake_process *process)
{
	array_for_each(code, &process->codes)
		buffer_release(&code->bytes);
	array_release(&process->codes);
	buffer_release(&process->memory);
	intern_release(&process->notes);
}

uint64_t fake_place(struct fake_process *process, const void *bytes, size_t size)
{
	size_t start = process->memory.size, padded = (size + 16) & -(size_t)16;
	void *place = memset(buffer_extend(&process->memory, padded), 0, padded);

	if (bytes)
		memcpy(place, bytes, size);
	return FAKE_BASE + start;
}

static uint8_t *locate(struct fake_process *process, uint64_t address, size_t size)
{
	struct cursor in = cursor_over(process->memory.bytes, process->memory.size);

	return cursor_skip(&in, address - FAKE_BASE) && size <= in.left ? (uint8_t *)in.at : NULL;
}

void fake_write(struct fake_process *process, uint64_t address, const void *bytes, size_t size)
{
	uint8_t *place = locate(process, address, size);

	if (!place)
		abort();
	memcpy(place, bytes, size);
}

void fake_write_u64(struct fake_process *process, uint64_t address, uint64_t value)
{
	fake_write(process, address, &value, sizeof(value));
}

bool fake_read(void *process, uint64_t address, void *out, size_t size)
{
	const uint8_t *place = locate(process, address, size);

	if (place)
		memcpy(out, place, size);
	else
		memset(out, 0, size);
	return place;
}

struct target fake_target(struct fake_process *process, const void *layout)
{
	static uint64_t key;

	return (struct target){ .read = fake_read,
				.context = process,
				.process = ++key,
				.layout = layout,
				.budget = TARGET_BUDGET_BYTES };
}

struct cursor fake_code(const struct fake_process *process, uint64_t id)
{
	array_for_each(code, &process->codes) {
		if (code->id == id)
			return cursor_over(code->bytes.bytes, code->bytes.size);
	}
	return cursor_over(NULL, 0);
}

uint64_t *fake_note(struct fake_process *process, uint64_t key)
{
	if (!process->notes.item_size)
		process->notes = INTERN_MAP(struct note, value);
	return &((struct note *)intern_get(&process->notes, &(struct note){ .key = key }))->value;
}
