#include <setjmp.h>
#include <stdarg.h>

#include "base/scope.h"
#include "symbols/name_store.h"

#include <cmocka.h>

enum {
	NAMES = 3000
};

/* Name @number is always the same. It is often empty, and often much like the one before. */
static const char *name_of(uint32_t number)
{
	static const char *const words[] = { "::", "Get", "_", "URL", "size", "<é>", "7", " " };
	static char name[MAX_NAME_BYTES];
	unsigned seed = number / 3;
	char *end = name;

	*end = 0;
	for (int left = rand_r(&seed) % 16; left > 0; left--)
		end = stpcpy(end,
			     words[(rand_r(&seed) + (left == 3 ? number : 0)) % COUNT_OF(words)]);
	return name;
}

static struct buffer write_names(uint32_t count)
{
	struct buffer bytes = { 0 };
	AUTO(name_writer_release) struct name_writer writer = { .out = &bytes };

	for (uint32_t i = 0; i < count; i++)
		assert_int_equal(name_writer_add(&writer, name_of(i)), i);
	name_writer_finish(&writer);
	return bytes;
}

static void every_name_comes_back(void **state)
{
	AUTO(buffer_release) struct buffer bytes = write_names(NAMES);
	struct cursor store = cursor_over(bytes.bytes, bytes.size);

	for (uint32_t i = 0; i < NAMES; i++)
		assert_string_equal(name_store_get(store, i), name_of(i));
	assert_null(name_store_get(store, NAMES));
	assert_null(name_store_get(store, UINT32_MAX));
}

static void a_long_name_of_many_words_is_cut(void **state)
{
	AUTO(buffer_release) struct buffer bytes = { 0 };
	AUTO(name_writer_release) struct name_writer writer = { .out = &bytes };
	char name[2 * MAX_NAME_BYTES] = "a";

	for (size_t i = 1; i < sizeof(name) - 1; i++)
		name[i] = i % 2 ? 'B' : 'c';
	name_writer_add(&writer, name);
	name_writer_finish(&writer);
	name[MAX_NAME_BYTES - 1] = 0;
	assert_string_equal(name_store_get(cursor_over(bytes.bytes, bytes.size), 0), name);
}

static void a_damaged_store_gives_a_short_name_or_none(void **state)
{
	AUTO(buffer_release) struct buffer bytes = write_names(40);

	for (size_t bit = 0; bit < 8 * bytes.size; bit++) {
		bytes.bytes[bit / 8] ^= 1 << bit % 8;
		for (uint32_t i = 0; i < 40; i++) {
			const char *name = name_store_get(cursor_over(bytes.bytes, bytes.size), i);

			assert_true(!name || strlen(name) < MAX_NAME_BYTES);
		}
		bytes.bytes[bit / 8] ^= 1 << bit % 8;
		assert_null(name_store_get(cursor_over(bytes.bytes, bit / 8), 0));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_name_comes_back),
		cmocka_unit_test(a_long_name_of_many_words_is_cut),
		cmocka_unit_test(a_damaged_store_gives_a_short_name_or_none),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
