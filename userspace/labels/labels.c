#include "labels/labels.h"

#include <sys/param.h>

#include "base/buffer.h"
#include "base/lru.h"
#include "labels/cgroup_names.h"
#include "profile/label_limits.h"
#include "sampler/record_path.h"

enum {
	BUDGET_BYTES = 2 << 20
};

struct owner {
	struct lru_entry entry; /* By a cgroup's id or a process's key. */
	struct buffer pairs;    /* A key and a value in turn, each with its NUL. */
};

struct labels {
	const struct capture_settings *settings;
	struct sampler *sampler;
	struct lru owners;
};

struct labels *labels_create(const struct capture_settings *settings, struct sampler *sampler)
{
	return memory_copy(&(struct labels){ settings, sampler }, sizeof(struct labels));
}

static void owner_remove(struct labels *labels, struct lru_entry *entry)
{
	struct owner *owner = lru_remove(&labels->owners, entry);

	buffer_release(&owner->pairs);
	free(owner);
}

void labels_destroy(struct labels *labels)
{
	while (labels && labels->owners.oldest)
		owner_remove(labels, labels->owners.oldest);
	free(labels);
}

/* Takes @pairs. */
static void owner_set(struct labels *labels, uint64_t key, struct buffer pairs)
{
	struct owner *owner = lru_find(&labels->owners, key);

	if (owner)
		owner_remove(labels, &owner->entry);
	while (labels->owners.bytes > BUDGET_BYTES) {
		sampler_forget(labels->sampler, labels->owners.oldest->key);
		owner_remove(labels, labels->owners.oldest);
	}
	owner = memory_allocate(1, sizeof(*owner));
	*owner = (struct owner){ { key, sizeof(*owner) + pairs.capacity }, pairs };
	lru_add(&labels->owners, &owner->entry);
}

static void add_pair(struct buffer *pairs, const char *key, const char *value)
{
	if (!*value)
		return;
	buffer_string(pairs, key);
	buffer_append(pairs, value, MIN(strlen(value), LABEL_MOST_BYTES));
	buffer_u8(pairs, 0);
}

void labels_learn_cgroup(struct labels *labels, const struct path_record *record)
{
	AUTO(memory_release) char *path = path_record_full(record);
	struct buffer pairs = { 0 };
	struct cgroup_names names;

	cgroup_names_parse(path, &names);
	add_pair(&pairs, LABEL_CGROUP, path);
	add_pair(&pairs, LABEL_UNIT, names.unit);
	add_pair(&pairs, LABEL_CONTAINER, names.container);
	add_pair(&pairs, LABEL_POD, names.pod);
	owner_set(labels, record->id, pairs);
}

static const char *find_variable(struct cursor environment, const char *name)
{
	size_t length = strlen(name);

	for (const char *entry; cursor_string(&environment, &entry);) {
		if (strncmp(entry, name, length) == 0 && entry[length] == '=')
			return entry + length + 1;
	}
	return "";
}

void labels_learn_process(struct labels *labels, uint64_t process, struct cursor environment,
			  struct cursor arguments)
{
	char line[LABEL_MOST_BYTES + 1] = "";
	size_t length = MIN(arguments.left, LABEL_MOST_BYTES);
	struct buffer pairs = { 0 };

	array_for_each(name, &labels->settings->label_variables)
		add_pair(&pairs, *name, find_variable(environment, *name));

	cursor_read(&arguments, line, length);
	while (length && !line[length - 1])
		length--;
	for (char *gap; (gap = memchr(line, '\0', length));)
		*gap = ' ';
	add_pair(&pairs, LABEL_CMDLINE, line);
	owner_set(labels, process, pairs);
}

uint64_t labels_touch(struct labels *labels, const struct thread_record *thread)
{
	return (lru_find(&labels->owners, thread->cgroup) ? 1 : 0) +
	       (lru_find(&labels->owners, thread->process) ? 2 : 0);
}

static uint32_t add_owned(const struct owner *owner, struct profile *profile, uint32_t list)
{
	struct cursor in =
		owner ? cursor_over(owner->pairs.bytes, owner->pairs.size) : (struct cursor){ 0 };

	for (const char *key, *value; cursor_string(&in, &key) && cursor_string(&in, &value);)
		list = profile_add_label(profile, list, key, value);
	return list;
}

/* The most widely shared come first, so that lists share their tails. */
uint32_t labels_add(struct labels *labels, const struct thread_record *thread,
		    struct profile *profile)
{
	uint32_t list = 0;

	array_for_each(label, &labels->settings->labels) {
		AUTO(memory_release) char *key = string_copy(*label);
		char *value = key;

		strsep(&value, "=");
		list = profile_add_label(profile, list, key, value);
	}
	list = add_owned(lru_find(&labels->owners, thread->cgroup), profile, list);
	return add_owned(lru_find(&labels->owners, thread->process), profile, list);
}
