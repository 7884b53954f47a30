#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include "store_fixture.h"
#include "symbols/kallsyms.h"

#include <cmocka.h>

#define KERNEL                                   \
	"0000000000000000 A fixed_percpu_data\n" \
	"ffffffff81000000 T _stext\n"            \
	"ffffffff81000000 T startup_64\n"        \
	"ffffffff81004000 T _etext\n"            \
	"ffffffff810000f0 t __pfx_vfs_read\n"    \
	"ffffffff81000100 W vfs_read\n"          \
	"ffffffff82000000 D jiffies\n"
#define MODULE                                  \
	"ffffffffc0002800 t second\t[my_mod]\n" \
	"ffffffffc0000000 t first\t[my_mod]\n"  \
	"ffffffffc0004000 d table\t[my_mod]\n"  \
	"ffffffffc0010000 t old_program\t[bpf]\n"

static char *directory;
static struct kallsyms *symbols;

static int set_up(void **state)
{
	directory = scratch_create();
	return chdir(directory);
}

static int tear_down(void **state)
{
	kallsyms_destroy(symbols);
	scratch_release(&directory);
	return 0;
}

static void write_file(const char *path, const char *text)
{
	AUTO(file_release) FILE *file = fopen(path, "we");

	assert_true(fputs(text, file) >= 0);
}

static void load(const char *text)
{
	write_file("kallsyms", text);
	kallsyms_destroy(TAKE(symbols));
	assert_null(kallsyms_load("kallsyms", &symbols));
}

/* @expected is "name", "name module" or "". */
static void assert_named(uint64_t address, const char *expected)
{
	struct kernel_symbol symbol;
	char found[100] = "";

	if (kallsyms_find(symbols, address, &symbol))
		snprintf(found, sizeof(found), symbol.module ? "%s %s" : "%s", symbol.name,
			 symbol.module);
	assert_string_equal(found, expected);
}

static void only_text_is_named_whatever_the_order(void **state)
{
	load(MODULE KERNEL);
	assert_false(kallsyms_are_hidden(symbols));
	assert_named(0x10, "");
	assert_named(0xffffffff810000ff, "startup_64");
	assert_named(0xffffffff81003fff, "vfs_read");
	assert_named(0xffffffff81004000, "");
	assert_named(0xffffffff82000001, "");
	assert_named(0xffffffffc00027ff, "first my_mod");
	assert_named(0xffffffffc0002fff, "second my_mod");
	assert_named(0xffffffffc0003000, "");
	assert_named(0xffffffffc0011000, "");
}

static void zeroed_addresses_name_nothing(void **state)
{
	load("0000000000000000 T _stext\n0000000000000000 t first\t[my_mod]\n");
	assert_true(kallsyms_are_hidden(symbols));
	assert_named(0, "");
	assert_named(0xffffffff81000000, "");
}

static void odd_lines_are_passed_over(void **state)
{
	load("a header\r\n\r\n1000 T first\r\n12\n1100 T second\t[my_mod]\r\n1200 T\n1300 T last");
	assert_named(0x10ff, "first");
	assert_named(0x12ff, "second my_mod");
	assert_named(0x1300, "last");
}

static void programs_come_and_go(void **state)
{
	load(KERNEL MODULE);
	assert_named(0xffffffffc0010010, "old_program bpf");
	kallsyms_remove(symbols, 0xffffffffc0010000);
	assert_named(0xffffffffc0010010, "");
	kallsyms_add(symbols, 0xffffffffc0010000, 0x20, "new_program", "bpf");
	assert_named(0xffffffffc001001f, "new_program bpf");
	assert_named(0xffffffffc0010020, "");
	kallsyms_remove(symbols, 0xffffffffc0010000);
	assert_named(0xffffffffc0010010, "");
}

static void a_program_whose_end_was_missed_gives_way_to_the_next(void **state)
{
	load(KERNEL);
	kallsyms_add(symbols, 0xffffffffc0010000, 0x40, "neighbour", "bpf");
	kallsyms_add(symbols, 0xffffffffc0010040, 0x80, "gone", "bpf");
	kallsyms_add(symbols, 0xffffffffc00100c0, 0x40, "also_gone", "bpf");
	kallsyms_add(symbols, 0xffffffffc0010080, 0x60, "present", "bpf");
	assert_named(0xffffffffc001003f, "neighbour bpf");
	assert_named(0xffffffffc0010040, "");
	assert_named(0xffffffffc0010080, "present bpf");
	assert_named(0xffffffffc00100df, "present bpf");
	assert_named(0xffffffffc00100e0, "");
}

static void it_is_read_again_only_when_modules_change(void **state)
{
	write_file("modules", "other 4096 0 - Live 0xffffffffc0100000\n");
	load(KERNEL);
	kallsyms_add(symbols, 0xffffffffc0200000, 0x20, "program", "bpf");
	write_file("kallsyms", KERNEL MODULE);
	write_file("modules", "other 4096 7 - Live 0xffffffffc0100000\n");
	assert_null(kallsyms_refresh(symbols));
	assert_named(0xffffffffc0000000, "");
	write_file("modules", "my_mod 20480 0 - Live 0xffffffffc0000000\n");
	assert_null(kallsyms_refresh(symbols));
	assert_named(0xffffffffc0000000, "first my_mod");
	assert_named(0xffffffffc0200000, "program bpf");
}

static bool version_has_moved(uint64_t *version)
{
	uint64_t before = *version;

	*version = kallsyms_version(symbols);
	return *version != before;
}

static void the_version_moves_with_every_change(void **state)
{
	write_file("modules", "");
	load(KERNEL);

	uint64_t version = kallsyms_version(symbols);

	assert_null(kallsyms_refresh(symbols));
	assert_false(version_has_moved(&version));
	kallsyms_add(symbols, 0xffffffffc0200000, 0x20, "program", "bpf");
	assert_true(version_has_moved(&version));
	kallsyms_remove(symbols, 0xffffffffc0200000);
	assert_true(version_has_moved(&version));
	write_file("modules", "my_mod 20480 0 - Live 0xffffffffc0000000\n");
	assert_null(kallsyms_refresh(symbols));
	assert_true(version_has_moved(&version));
}

static void code_that_goes_during_a_reading_stays_gone(void **state)
{
	write_file("kallsyms", KERNEL MODULE);
	assert_null(kallsyms_start_loading("kallsyms", &symbols));
	kallsyms_remove(symbols, 0xffffffffc0000000);
	assert_named(0xffffffffc0000000, "");
	assert_true(kallsyms_are_ready(symbols));
	assert_false(kallsyms_are_hidden(symbols));
}

static void a_missing_file_is_named(void **state)
{
	AUTO(error_release) struct error *err = kallsyms_load("absent", &symbols);

	assert_non_null(strstr(error_message(err), "absent"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_text_is_named_whatever_the_order),
		cmocka_unit_test(zeroed_addresses_name_nothing),
		cmocka_unit_test(odd_lines_are_passed_over),
		cmocka_unit_test(programs_come_and_go),
		cmocka_unit_test(a_program_whose_end_was_missed_gives_way_to_the_next),
		cmocka_unit_test(it_is_read_again_only_when_modules_change),
		cmocka_unit_test(the_version_moves_with_every_change),
		cmocka_unit_test(code_that_goes_during_a_reading_stays_gone),
		cmocka_unit_test(a_missing_file_is_named),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
