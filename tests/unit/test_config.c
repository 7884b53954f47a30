#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>
#include <sys/mman.h>

#include "agent/config.h"
#include "base/clock.h"

#define DAY_MS (MS_PER_SECOND * 24 * 3600)

static struct error *read_bytes(const char *bytes, size_t size, struct config *out)
{
	AUTO(fd_release) int fd = memfd_create("config", MFD_CLOEXEC);
	AUTO(memory_release) char *path = string_format("/proc/self/fd/%d", fd);

	assert_int_equal(write(fd, bytes, size), size);
	config_init(out, true);
	return config_read_file(out, path);
}

static void assert_refused(const char *bytes, size_t size, const char *words)
{
	AUTO(config_release) struct config config = { 0 };
	AUTO(error_release) struct error *err = read_bytes(bytes, size, &config);

	assert_non_null(err);
	if (!strstr(error_message(err), words))
		fail_msg("'%s' lacks '%s'", error_message(err), words);
}

static void test_an_empty_file_gives_the_defaults(void **state)
{
	AUTO(config_release) struct config config = { 0 };

	assert_null(read_bytes("", 0, &config));
	assert_int_equal(config.capture.frequency, 49);
	assert_int_equal(config.limits.keep_ms, 14 * DAY_MS);
	assert_int_equal(config.limits.keep_bytes, INT64_C(4) << 30);
	assert_int_equal(config.limits.free_percent, 5);
	assert_false(config.capture.store_command_lines);
}

static void test_files_as_people_save_them_mean_the_same(void **state)
{
	static const char *const files[] = {
		"host = web#1\nkeep = 7d\nlabel = a=b c\n",
		"Host=web#1\nKEEP=7d\nlabel=a=b c",
		"host = web#1\r\n\r\nkeep = 7d\r\nlabel = a=b c\r\n",
		"\xef\xbb\xbfhost = web#1\nkeep = 7d\nlabel = a=b c\n",
		"\n\n# Title\n[labels]\nhost = web#1  \n  \n\tkeep\t=\t7d\n  label = a=b c\n\n",
		"host = web#1 # new\nkeep = 7d ; a week\nlabel = a=b c\t# why\n",
		"host = \"web#1\"\nkeep = '7d'\nlabel = \"a=b c\" # why\n",
		"label = a=old\nkeep = 1d\nhost = web#1\nkeep = 7d\nlabel = a=b c\n",
	};

	for (size_t i = 0; i < COUNT_OF(files); i++) {
		AUTO(config_release) struct config config = { 0 };

		assert_null(read_bytes(files[i], strlen(files[i]), &config));
		assert_string_equal(config.capture.host, "web#1");
		assert_int_equal(config.limits.keep_ms, 7 * DAY_MS);
		assert_int_equal(config.capture.labels.count, 1);
		assert_string_equal(config.capture.labels.items[0], "a=b c");
	}
}

static void test_a_mistake_is_named_by_line_and_key(void **state)
{
	static const char *const mistakes[][2] = {
		{ "\nfrequncy = 9\n", "line 2: frequncy: there is no such key" },
		{ "keep = 1d\r\n\r\nfrequency = 0\r\nkeep = x\r\n", "line 3: frequency: " },
		{ "frequency 49\n", "line 1: expected KEY = VALUE" },
		{ "[store\n", "line 1: " },
		{ "keep-size = -1G\n", "line 1: keep-size: " },
		{ "free-percent = 100\n", "line 1: free-percent: " },
		{ "store =\n", "line 1: store: " },
		{ "label = rack\n", "line 1: label: " },
		{ "label = unit=x\n", "line 1: label: the agent sets the label unit itself" },
		{ "label-env = A=B\n", "line 1: label-env: " },
		{ "command-lines = maybe\n", "line 1: command-lines: " },
		{ "table-memory = 1K\n", "line 1: table-memory: " },
		{ "host = \"web # 1\"\n", "line 1: host: the quote is not closed" },
		{ "# Title\rkeep = 1d\r", "lines end in CR alone" },
	};

	for (size_t i = 0; i < COUNT_OF(mistakes); i++)
		assert_refused(mistakes[i][0], strlen(mistakes[i][0]), mistakes[i][1]);
}

static void test_utf_16_is_refused(void **state)
{
	static const char text[] = "\xff\xfe#\0\n\0";

	assert_refused(text, sizeof(text) - 1, "save it as UTF-8");
}

static void test_a_long_line_is_not_cut(void **state)
{
	AUTO(memory_release) char *text = string_format("# %01000d\nlabel = a=%01000d\n", 1, 2);
	AUTO(config_release) struct config config = { 0 };

	assert_null(read_bytes(text, strlen(text), &config));
	assert_int_equal(strlen(config.capture.labels.items[0]), 1002);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_an_empty_file_gives_the_defaults),
		cmocka_unit_test(test_files_as_people_save_them_mean_the_same),
		cmocka_unit_test(test_a_mistake_is_named_by_line_and_key),
		cmocka_unit_test(test_utf_16_is_refused),
		cmocka_unit_test(test_a_long_line_is_not_cut),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
