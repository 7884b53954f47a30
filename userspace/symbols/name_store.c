/*
 * As bytes, a store is the column of lists and then the column of words. A column is the number of
 * its groups, the size of its items, where each group starts, and the items.
 *
 * A list is in LEB128: the count of its own words times BACK_WORDS plus the count that it shares at
 * the back, the count that it shares at the front, and its own words. An empty name is a single 0.
 */
#include "symbols/name_store.h"

#include <sys/param.h>

#include "base/hash.h"

enum {
	/* A look-up reads through half a group, on average. */
	GROUP_LISTS = 32,
	GROUP_WORDS = 16,
	BACK_WORDS = 8,
	MAX_WORDS = MAX_NAME_BYTES - 1,
};

/*
 * A word is punctuation, then capitals, then small letters and digits: "::Get", "Name", "_2". Two
 * neighbouring characters decide it, so text that two names share falls into the same words.
 */
static inline bool starts_word(const char *at)
{
	static const uint8_t ranks[256] = { ['A' ... 'Z'] = 1,
					    ['a' ... 'z'] = 2,
					    ['0' ... '9'] = 2 };

	return ranks[(uint8_t)at[0]] < ranks[(uint8_t)at[-1]];
}

static uint32_t add_word(struct name_writer *writer, const char *text, size_t length)
{
	uint64_t hash = hash_bytes(text, length);
	uint32_t known = writer->word_hashes.count;
	uint32_t number = intern_add(&writer->word_hashes, &hash);

	if (number < known)
		return number;
	if (number % GROUP_WORDS == 0)
		array_push(&writer->words.starts, writer->words.items.size);
	buffer_append(&writer->words.items, text, length);
	buffer_u8(&writer->words.items, 0);
	return number;
}

/* Only the words that @name does not share are looked up, which saves most of the time. */
static void add_list(struct name_writer *writer, const char *name, size_t size)
{
	const char *previous = writer->previous;
	size_t previous_size = strlen(previous), front = 0, back = 0, count = 1, same = 0;
	uint16_t starts[MAX_WORDS + 1];

	starts[0] = 0;
	for (size_t at = 1; at < size; at++) {
		starts[count] = at;
		count += starts_word(name + at);
	}
	starts[count] = size;

	/* A word is shared if the character beyond it is too. So one is always left as its own. */
	while (same < size && name[same] == previous[same])
		same++;
	while (starts[front + 1] < same)
		front++;
	for (same = 0; same < MIN(size, previous_size) - starts[front] &&
		       name[size - 1 - same] == previous[previous_size - 1 - same];)
		same++;
	while (back < BACK_WORDS - 1 && size - starts[count - 1 - back] < same)
		back++;

	buffer_uleb(&writer->lists.items, (count - front - back) * BACK_WORDS + back);
	buffer_uleb(&writer->lists.items, front);
	for (size_t i = front; i < count - back; i++)
		buffer_uleb(&writer->lists.items,
			    add_word(writer, name + starts[i], starts[i + 1] - starts[i]));
}

uint32_t name_writer_add(struct name_writer *writer, const char *name)
{
	size_t size = strnlen(name, MAX_NAME_BYTES - 1);

	if (!writer->count)
		writer->word_hashes = INTERN_SET(uint64_t);
	if (writer->count % GROUP_LISTS == 0) {
		array_push(&writer->lists.starts, writer->lists.items.size);
		writer->previous[0] = 0;
	}
	if (size) {
		add_list(writer, name, size);
		*(char *)mempcpy(writer->previous, name, size) = 0;
	} else {
		buffer_u8(&writer->lists.items, 0);
	}
	return writer->count++;
}

size_t name_writer_size(const struct name_writer *writer)
{
	return writer->lists.items.size + writer->words.items.size;
}

static void column_release(struct name_column *column)
{
	buffer_release(&column->items);
	array_release(&column->starts);
}

static void column_finish(struct name_column *column, struct buffer *out)
{
	buffer_u32(out, column->starts.count);
	buffer_u32(out, column->items.size);
	buffer_append(out, column->starts.items, column->starts.count * sizeof(uint32_t));
	buffer_append(out, column->items.bytes, column->items.size);
	column_release(column);
}

void name_writer_finish(struct name_writer *writer)
{
	intern_release(&writer->word_hashes);
	column_finish(&writer->lists, writer->out);
	column_finish(&writer->words, writer->out);
}

void name_writer_release(struct name_writer *writer)
{
	column_release(&writer->lists);
	column_release(&writer->words);
	intern_release(&writer->word_hashes);
}

struct word_list {
	size_t count;
	uint32_t words[MAX_WORDS];
};

struct column_view {
	struct cursor starts, items;
};

static bool read_column(struct cursor *store, struct column_view *out)
{
	uint32_t groups, size;

	return cursor_u32(store, &groups) && cursor_u32(store, &size) &&
	       cursor_slice(store, groups * sizeof(uint32_t), &out->starts) &&
	       cursor_slice(store, size, &out->items);
}

static bool find_group(struct column_view column, uint32_t group, struct cursor *out)
{
	uint32_t start;

	*out = column.items;
	return cursor_skip(&column.starts, group * sizeof(start)) &&
	       cursor_u32(&column.starts, &start) && cursor_skip(out, start);
}

/* Turns @list from the name before into the next one, unless that is empty. */
static bool read_list(struct cursor *in, struct word_list *list, bool *is_empty)
{
	uint64_t counts, front, word;

	if (!cursor_uleb(in, &counts))
		return false;
	*is_empty = !counts;
	if (*is_empty)
		return true;

	uint64_t own = counts / BACK_WORDS, back = counts % BACK_WORDS;

	if (!cursor_uleb(in, &front) || front > list->count || back > list->count - front ||
	    own > MAX_WORDS - front - back)
		return false;
	memmove(list->words + front + own, list->words + list->count - back,
		back * sizeof(*list->words));
	list->count = front + own + back;
	for (size_t i = 0; i < own; i++) {
		if (!cursor_uleb(in, &word))
			return false;
		list->words[front + i] = (uint32_t)word;
	}
	return true;
}

/* No word is longer than a name, which bounds the time that a damaged store can take. */
static const char *find_word(struct column_view words, uint32_t number)
{
	struct cursor in;
	const char *word = NULL;

	if (!find_group(words, number / GROUP_WORDS, &in))
		return NULL;
	in.left = MIN(in.left, (size_t)GROUP_WORDS * MAX_NAME_BYTES);
	for (uint32_t i = 0; i <= number % GROUP_WORDS; i++) {
		if (!cursor_string(&in, &word))
			return NULL;
	}
	return word;
}

const char *name_store_get(struct cursor store, uint32_t number)
{
	static char name[MAX_NAME_BYTES];
	static struct word_list list;
	struct column_view lists, words;
	struct cursor in;
	bool is_empty = true;
	size_t length = 0;

	if (!read_column(&store, &lists) || !read_column(&store, &words) ||
	    !find_group(lists, number / GROUP_LISTS, &in))
		return NULL;
	list.count = 0;
	for (uint32_t i = 0; i <= number % GROUP_LISTS; i++) {
		if (!read_list(&in, &list, &is_empty))
			return NULL;
	}
	for (size_t i = 0; !is_empty && i < list.count; i++) {
		const char *word = find_word(words, list.words[i]);

		if (!word || strlen(word) >= sizeof(name) - length)
			return NULL;
		length = stpcpy(name + length, word) - name;
	}
	name[length] = 0;
	return name;
}
