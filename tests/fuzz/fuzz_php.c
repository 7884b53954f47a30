/* The input is PHP's file, a code record, and a process's memory that ends with its registers. */
#include "fuzz.h"
#include "unit/fake_walk.h"
#include "unit/php_fixture.h"

#include "runtimes/php/steps.h"

enum {
	DESCRIBED_FRAMES = 8,
	STACK_BYTES = 2 * ARCH_PAGE_SIZE,
};

static void walk_memory(struct walk *walk, struct description *description)
{
	for (int is_shared = 0; is_shared < 2; is_shared++) {
		walk->frame_is_shared = is_shared;
		php_unwind(walk);
	}
	side_stack_reset(walk);
	fake_walk_side_stack(walk, php_step);
	for (size_t i = 0; i < walk->side.item_count && description->count < DESCRIBED_FRAMES;
	     i++) {
		struct user_frame item = walk->side.items[i].frame;

		if (item.file != FILE_GROUP_END && !fake_describe(walk, item, description))
			return;
	}
}

static void inspect(const uint8_t *data, size_t size)
{
	AUTO(fd_release) int fd = fuzz_file(data, size);
	AUTO(elf_file_release) struct elf_file *elf = NULL;
	AUTO(error_release) struct error *err = elf_file_open(fd, &elf);

	if (!err)
		runtimes_inspect(elf, &(struct runtime_file){ 0 });
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(description_release) struct description description = { 0 };
	AUTO(php_fixture_release) struct php_fixture php;
	uint16_t registers[REGISTERS] = { 0 };

	inspect(data, size);
	php_describe(NULL, (struct script_frame){ .detail = size }, cursor_over(data, size),
		     &description);
	php_fixture_build(&php, "", "");
	php.file.text = (struct php_range){ .start = FAKE_BASE, .size = size };
	php.file.generator_resume = php.file.text;
	php.file.evaluator_rule = size % 2 ? rule_of_frame_pointer() : rule_at_depth(ARCH_WORD);
	php.process.memory.size = 0;
	fake_place(&php.process, data, size);
	fake_place(&php.process, NULL, STACK_BYTES);

	struct walk *walk =
		fake_walk_begin(&php.process, RUNTIME_ID(php), &php.file, sizeof(php.file));

	if (size >= sizeof(registers))
		memcpy(registers, data + size - sizeof(registers), sizeof(registers));
	for (size_t i = 0; i < REGISTERS; i++)
		walk->unwind.registers[i] = FAKE_BASE + registers[i];
	walk->unwind.interrupted = walk->unwind.all_registers = size % 3;
	walk->frame.file = size % 5 ? FILE_JIT : FILE_UNKNOWN;
	walk_memory(walk, &description);
	return 0;
}

void fuzz_write_seeds(void)
{
	const struct php_code code = { .class = { .length = 1, .words = { 'C' } },
				       .name = { .length = 1, .words = { 'f' } },
				       .file = { .length = PHP_TEXT_BYTES + 1, .words = { '/' } } };
	AUTO(php_fixture_release) struct php_fixture php;
	AUTO(fixture_release) struct elf_fixture file = { 0 };

	php_fixture_file(&file, "8.2.1");
	fuzz_seed(file.bytes.bytes, file.bytes.size);
	fuzz_seed(&code, sizeof(code));
	php_fixture_build(&php, "total", "/srv/cart.php");
	fuzz_seed(php.process.memory.bytes, php.process.memory.size);
	php_fixture_delegate(&php, 2);
	fuzz_seed(php.process.memory.bytes, php.process.memory.size);
}
