#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/memory.h"
#include "jitdump_fixture.h"
#include "runtimes/jitfiles/code_map.h"

struct reading {
	struct code_reader *reader;
	struct code_map map;
	char listing[8192];
	size_t events;
};

static void note_event(void *context, const struct code_event *event)
{
	struct reading *reading = context;
	const struct code *code = code_map_apply(&reading->map, event);
	size_t used = strlen(reading->listing);

	snprintf(reading->listing + used, sizeof(reading->listing) - used,
		 "%" PRIx64 " %" PRIx64 " %s\n", event->address, event->size,
		 code ? code->name : "?");
	reading->events++;
}

static struct reading *start(const struct code_format *format, const void *bytes, size_t size)
{
	struct reading *reading = memory_allocate(1, sizeof(*reading));

	reading->reader = code_reader_create(format, (struct code_sink){ reading, note_event });
	code_reader_feed(reading->reader, cursor_over(bytes, size));
	return reading;
}

static void stop(struct reading *reading)
{
	code_reader_destroy(reading->reader);
	code_map_release(&reading->map);
	free(reading);
}
DEFINE_RELEASE(reading, stop)

static struct reading *start_text(const struct code_format *format, const char *text)
{
	assert_ptr_equal(code_format_detect(cursor_over(text, strlen(text))), format);
	return start(format, text, strlen(text));
}

static struct reading *start_dump(struct jitdump_fixture *dump)
{
	AUTO(buffer_release) struct buffer file = dump->file;

	return start(&jitdump_format, file.bytes, file.size);
}

static const char *name_at(const struct reading *reading, uint64_t address, int64_t time_ns)
{
	const struct code *code = code_map_find(&reading->map, address, time_ns);

	return code ? code->name : "";
}

static struct code_line line_at(const struct reading *reading, uint64_t address)
{
	return code_line_at(code_map_find(&reading->map, address, INT64_MAX), address);
}

static void check_every_cut(bool is_swapped)
{
	static const char listing[] =
		"1000 21 first\n2000 40 no code\n3000 21 first\n1000 7 last\n";
	const struct jitdump_row row = { 0x1000, 7, "a.js" };
	struct jitdump_fixture dump = { .is_swapped = is_swapped };
	size_t ends[4];

	jitdump_fixture_header(&dump, 0, 0);
	jitdump_fixture_debug(&dump, 0x1000, &row, 1);
	jitdump_fixture_load(&dump, 1, 0x1000, 0x21, "first", true);
	ends[0] = dump.file.size;
	jitdump_fixture_other(&dump, 4, 27);
	jitdump_fixture_load(&dump, 2, 0x2000, 0x40, "no code", false);
	ends[1] = dump.file.size;
	jitdump_fixture_move(&dump, 3, 0x1000, 0x3000, 0x21);
	ends[2] = dump.file.size;
	jitdump_fixture_other(&dump, 99, 5);
	jitdump_fixture_load(&dump, 4, 0x1000, 7, "last", true);
	ends[3] = dump.file.size;
	jitdump_fixture_other(&dump, 3, 0);
	for (size_t cut = 0, whole = 0; cut <= dump.file.size; cut++) {
		AUTO(reading_release)
		struct reading *reading = start(&jitdump_format, dump.file.bytes, cut);
		bool is_at_end = whole < COUNT_OF(ends) && cut == ends[whole];

		whole += is_at_end;
		assert_int_equal(reading->events, whole);
		assert_false(is_at_end && code_reader_progress(reading->reader).is_cut);
		code_reader_feed(reading->reader,
				 cursor_over(dump.file.bytes + cut, dump.file.size - cut));
		assert_string_equal(reading->listing, listing);
		assert_false(code_reader_progress(reading->reader).is_cut);
	}
	buffer_release(&dump.file);
}

static void a_jitdump_cut_anywhere_gives_its_whole_records_and_later_the_rest(void **state)
{
	check_every_cut(false);
	check_every_cut(true);
}

static void a_jitdump_names_code_as_of_a_time(void **state)
{
	struct jitdump_fixture dump = { 0 };

	jitdump_fixture_header(&dump, 0, 0);
	jitdump_fixture_load(&dump, 100, 0x1000, 0x100, "freed", false);
	jitdump_fixture_load(&dump, 200, 0x1080, 0x100, "moved", false);
	jitdump_fixture_move(&dump, 300, 0x1080, 0x5000, 0x100);

	AUTO(reading_release) struct reading *reading = start_dump(&dump);

	assert_string_equal(name_at(reading, 0x1090, 99), "");
	assert_string_equal(name_at(reading, 0x1090, 199), "freed");
	assert_string_equal(name_at(reading, 0x1090, 200), "moved");
	assert_string_equal(name_at(reading, 0x1010, 200), "");
	assert_string_equal(name_at(reading, 0x1090, 300), "");
	assert_string_equal(name_at(reading, 0x5000, 299), "");
	assert_string_equal(name_at(reading, 0x50ff, 300), "moved");
	code_map_advance(&reading->map, 250);
	assert_int_equal(reading->map.replaced_count, 1);
}

static void a_jitdump_timed_by_the_tsc_gives_the_newest_name(void **state)
{
	struct jitdump_fixture dump = { 0 };

	jitdump_fixture_header(&dump, 0, 1);
	jitdump_fixture_load(&dump, 100, 0x1000, 0x10, "old", false);
	jitdump_fixture_load(&dump, 200, 0x1000, 0x10, "new", false);

	AUTO(reading_release) struct reading *reading = start_dump(&dump);

	assert_string_equal(name_at(reading, 0x1000, 150), "new");
}

static void lines_follow_their_code_when_it_moves(void **state)
{
	for (uint64_t bias = 0; bias <= 64; bias += 64) {
		const struct jitdump_row rows[] = { { 0x1004 + bias, 3, "a.js" },
						    { 0x1010 + bias, 4, "\xff" },
						    { 0x1020 + bias, 9, "b.js" } };
		struct jitdump_fixture dump = { .is_swapped = !bias };

		jitdump_fixture_header(&dump, bias ? 0xdeadbeef : 0, 0);
		jitdump_fixture_debug(&dump, 0x1000, rows, COUNT_OF(rows));
		jitdump_fixture_load(&dump, 1, 0x1000, 0x30, "hot", true);
		jitdump_fixture_move(&dump, 2, 0x1000, 0x2000, 0x30);

		AUTO(reading_release) struct reading *reading = start_dump(&dump);
		struct code_line line = line_at(reading, 0x201f);

		assert_null(line_at(reading, 0x2003).source);
		assert_string_equal(line.source, "a.js");
		assert_true(line.line == 4 && line.start == 0x2010 && line.end == 0x2020);
		assert_string_equal(line_at(reading, 0x202f).source, "b.js");
	}
}

/* The function numbered @index has line 10 from @first on, and line 20 a further 16 bytes on. */
static void add_two_lines(struct jitdump_fixture *dump, uint64_t index, uint64_t first)
{
	const struct jitdump_row rows[] = { { 0x1000 * index + first, 10, "a.c" },
					    { 0x1000 * index + first + 16, 20, "a.c" } };

	jitdump_fixture_debug(dump, 0x1000 * index, rows, COUNT_OF(rows));
}

static void a_module_from_llvm_has_its_lines_first_and_64_bytes_late(void **state)
{
	struct jitdump_fixture dump = { 0 };

	jitdump_fixture_header(&dump, 0, 0);
	for (uint64_t i = 1; i <= 500; i++)
		add_two_lines(&dump, i, 64);
	for (uint64_t i = 1; i <= 500; i++)
		jitdump_fixture_load(&dump, 1, 0x1000 * i, 0x100, "function", true);

	AUTO(reading_release) struct reading *reading = start_dump(&dump);

	for (uint64_t i = 1; i <= 500; i++) {
		assert_int_equal(line_at(reading, 0x1000 * i).line, 10);
		assert_int_equal(line_at(reading, 0x1000 * i + 16).line, 20);
	}
}

static void a_line_at_64_by_chance_stays_where_it_is(void **state)
{
	const uint64_t firsts[] = { 32, 64, 96, 64 };
	struct jitdump_fixture dump = { 0 };

	jitdump_fixture_header(&dump, 0, 0);
	for (uint64_t i = 1; i <= COUNT_OF(firsts); i++) {
		add_two_lines(&dump, i, firsts[i - 1]);
		jitdump_fixture_load(&dump, 1, 0x1000 * i, 0x100, "method", false);
	}

	AUTO(reading_release) struct reading *reading = start_dump(&dump);

	for (uint64_t i = 1; i <= COUNT_OF(firsts); i++) {
		assert_int_equal(line_at(reading, 0x1000 * i + firsts[i - 1] - 1).line, 0);
		assert_int_equal(line_at(reading, 0x1000 * i + firsts[i - 1]).line, 10);
	}
}

static void lines_that_no_code_follows_are_not_kept_for_ever(void **state)
{
	struct jitdump_fixture dump = { 0 };

	jitdump_fixture_header(&dump, 0, 0);
	for (uint64_t i = 1; i <= 50000; i++)
		add_two_lines(&dump, i, 0);

	AUTO(reading_release) struct reading *reading = start_dump(&dump);

	assert_in_range(code_reader_progress(reading->reader).memory, 1 << 19, 1100 << 10);
}

static void huge_records_are_read_in_little_memory(void **state)
{
	static struct jitdump_row rows[20000];
	struct jitdump_fixture dump = { 0 };

	for (size_t i = 0; i < COUNT_OF(rows); i++)
		rows[i] = (struct jitdump_row){ 0x1000 + 4 * i, i + 1, "a.js" };
	jitdump_fixture_header(&dump, 0, 0);
	jitdump_fixture_debug(&dump, 0x1000, rows, COUNT_OF(rows));
	jitdump_fixture_load(&dump, 1, 0x1000, 4 << 20, "huge", true);
	dump.file.size--;

	AUTO(reading_release) struct reading *reading = start_dump(&dump);

	assert_in_range(code_reader_progress(reading->reader).memory, 1, 128 << 10);
	code_reader_feed(reading->reader, cursor_over("", 1));
	assert_int_equal(line_at(reading, 0x1000 + 4 * 99).line, 100);
	assert_int_equal(line_at(reading, 0x1000 + 4 * 19999).line, 0);
}

static void a_record_of_impossible_size_ends_the_file(void **state)
{
	struct jitdump_fixture dump = { 0 };

	jitdump_fixture_header(&dump, 0, 0);
	jitdump_fixture_other(&dump, 0, 8);
	jitdump_fixture_load(&dump, 1, 0x1000, 0x10, "kept", false);
	memset(buffer_extend(&dump.file, 16), 0, 16);
	jitdump_fixture_load(&dump, 2, 0x2000, 0x10, "beyond", false);

	AUTO(reading_release) struct reading *reading = start_dump(&dump);

	assert_string_equal(reading->listing, "1000 10 kept\n");
	assert_true(code_reader_progress(reading->reader).is_damaged);
	assert_int_equal(code_reader_progress(reading->reader).skipped, 1);
}

static void a_perf_map_is_read_as_each_runtime_spells_it(void **state)
{
	AUTO(reading_release)
	struct reading *reading =
		start_text(&perf_map_format, "\xef\xbb\xbf"
					     "1000 1A JS:*hot a.js:1\n"
					     "rest of a name\n"
					     "0x00002000 0X10 long A.b(int, int)\r\n"
					     "\n"
					     "3000 0 empty\n"
					     "4000 10\n"
					     "-5000 10 negative\n"
					     "ffffffffffffffff 10 wraps\n"
					     "10000000000000000 10 too long\n"
					     "  6000\t10\t dead beef \n"
					     "7000 10 unfini");

	assert_string_equal(reading->listing, "1000 1a JS:*hot a.js:1\n"
					      "2000 10 long A.b(int, int)\n"
					      "6000 10 dead beef\n");
	assert_int_equal(code_reader_progress(reading->reader).skipped, 5);
	code_reader_feed(reading->reader, cursor_over("shed\n", 5));
	assert_string_equal(name_at(reading, 0x7000, 0), "unfinished");
}

/* Against an array that holds each address's newest entry. */
static void the_newest_entry_of_a_perf_map_wins(void **state)
{
	AUTO(reading_release) struct reading *reading = start(&perf_map_format, NULL, 0);
	char newest[512][8] = { 0 }, line[64];
	unsigned seed = 1;

	for (int entry = 0; entry < 500; entry++) {
		int address = rand_r(&seed) % 448, size = rand_r(&seed) % 64;

		code_reader_feed(reading->reader, cursor_over(line, sprintf(line, "%x %x n%d\n",
									    address, size, entry)));
		for (int i = 0; i < size; i++)
			sprintf(newest[address + i], "n%d", entry);
		for (size_t i = 0; i < COUNT_OF(newest); i++)
			assert_string_equal(name_at(reading, i, 0), newest[i]);
	}
}

static void eviction_takes_old_unused_names_and_uncovers_none(void **state)
{
	AUTO(reading_release)
	struct reading *reading = start_text(
		&perf_map_format, "100 10 used\n200 10 hidden\n200 10 old\n300 10 new\n");

	code_map_find(&reading->map, 0x100, 0)->is_used = true;
	code_map_shrink(&reading->map, reading->map.memory - 1);
	assert_string_equal(name_at(reading, 0x100, 0), "used");
	assert_string_equal(name_at(reading, 0x200, 0), "");
	assert_string_equal(name_at(reading, 0x300, 0), "new");
	assert_int_equal(reading->map.evicted, 1);
}

static void a_pypy_log_gives_loops_and_bridges(void **state)
{
	AUTO(reading_release)
	struct reading *reading =
		start_text(&pypy_log_format,
			   "[1] {jit-summary\nend: 0x1\n[2] jit-summary}\n"
			   "[3] {jit-backend-addr\n"
			   "Loop 1 (hot;/a-b/app.py:1-3~#12 FOR_ITER) has address 0x15b to 0x200 "
			   "(bootstrap 0x100)\n"
			   "  gc table: 0x80\n  function: 0x100\n  resops: 0x15b\n  end: 0x2b7\n"
			   "[4] jit-backend-addr}\n[5] {jit-backend-addr\n"
			   "bridge out of Guard 0x8020 has address 0x360 to 0x3d0\n"
			   "  jump target: 0x360\n  end: 0x47f\n"
			   "[6] jit-backend-addr}\n"
			   "[6] {jit-log-opt-bridge\n"
			   "# bridge out of Guard 0x8020 with 19 ops\n"
			   "debug_merge_point(0, 0, 'hot;app.py:1-5~#34 LOAD_FAST')\n"
			   "debug_merge_point(0, 0, 'hot;app.py:1-6~#36 LOAD_FAST')\n"
			   "[7] jit-log-opt-bridge}\n[7] {jit-backend-addr\n"
			   "Loop 2 (re StrMatchContext at 3 'a+') has address 0x510 to 0x580 "
			   "(bootstrap 0x500)\n"
			   "  function: 0x500\n  end: 0x600\n");

	assert_string_equal(reading->listing, "100 1b7 hot (app.py:3) [loop]\n"
					      "360 11f bridge out of Guard 0x8020\n"
					      "360 11f hot (app.py:5) [bridge]\n"
					      "500 100 Loop 2 (re StrMatchContext at 3 'a+')\n");
	assert_true(code_reader_progress(reading->reader).is_cut);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_jitdump_cut_anywhere_gives_its_whole_records_and_later_the_rest),
		cmocka_unit_test(a_jitdump_names_code_as_of_a_time),
		cmocka_unit_test(a_jitdump_timed_by_the_tsc_gives_the_newest_name),
		cmocka_unit_test(lines_follow_their_code_when_it_moves),
		cmocka_unit_test(a_module_from_llvm_has_its_lines_first_and_64_bytes_late),
		cmocka_unit_test(a_line_at_64_by_chance_stays_where_it_is),
		cmocka_unit_test(lines_that_no_code_follows_are_not_kept_for_ever),
		cmocka_unit_test(huge_records_are_read_in_little_memory),
		cmocka_unit_test(a_record_of_impossible_size_ends_the_file),
		cmocka_unit_test(a_perf_map_is_read_as_each_runtime_spells_it),
		cmocka_unit_test(the_newest_entry_of_a_perf_map_wins),
		cmocka_unit_test(eviction_takes_old_unused_names_and_uncovers_none),
		cmocka_unit_test(a_pypy_log_gives_loops_and_bridges),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
