#include "query/keys.h"

#include <string.h>

#include "base/memory.h"

static const char *const key_names[KEY_KINDS] = {
	[KEY_FUNCTION] = "function",
	[KEY_DSO] = "dso",
	[KEY_LINE] = "line",
	[KEY_COMM] = "comm",
	[KEY_PID] = "pid",
	[KEY_THREAD] = "thread",
	[KEY_TID] = "tid",
	[KEY_EXE] = "exe",
	[KEY_CGROUP] = "cgroup",
	[KEY_UNIT] = "unit",
	[KEY_CONTAINER] = "container",
	[KEY_HOST] = "host",
};

static const struct companion {
	enum key_kind of, kind;
	bool is_remark;
} companions[] = {
	{ KEY_LINE, KEY_FUNCTION }, { KEY_FUNCTION, KEY_DSO },     { KEY_PID, KEY_COMM, true },
	{ KEY_THREAD, KEY_TID },    { KEY_TID, KEY_THREAD, true },
};

static bool find_kind(const char *name, enum key_kind *out)
{
	for (*out = 0; *out < KEY_LABEL; (*out)++) {
		if (!strcmp(name, key_names[*out]))
			return true;
	}
	return !strncmp(name, KEY_LABEL_PREFIX, strlen(KEY_LABEL_PREFIX)) &&
	       name[strlen(KEY_LABEL_PREFIX)] && strlen(name) < KEY_NAME_SIZE;
}

static void add_key(struct keys *keys, enum key_kind kind, const char *name, bool is_remark)
{
	for (size_t i = 0; i < keys->count; i++) {
		if (!strcmp(keys->items[i].name, name))
			return;
	}

	struct key *key = &keys->items[keys->count++];

	*key = (struct key){ kind, is_remark };
	snprintf(key->name, sizeof(key->name), "%s", name);
}

struct error *keys_parse(const char *text, struct keys *out)
{
	AUTO(memory_release) char *copy = string_copy(text);
	const size_t most =
		KEYS_MOST - COUNT_OF(companions) + 1; /* The last two exclude each other. */
	char *list = copy;

	out->count = 0;
	for (char *name; (name = strsep(&list, ","));) {
		enum key_kind kind;

		if (!find_kind(name, &kind))
			return error_usage("'%s' is not a key; choose from: " KEY_NAMES "NAME",
					   name);
		if (out->count == most)
			return error_usage("there are more than %zu keys; give fewer", most);
		add_key(out, kind, name, false);
	}
	return NULL;
}

void keys_add_companions(struct keys *keys)
{
	for (const struct companion *rule = companions; rule < companions + COUNT_OF(companions);
	     rule++) {
		/* An image's name often has its version in it. */
		if (keys_have(keys, rule->of) && !(keys->across_builds && rule->kind == KEY_DSO))
			add_key(keys, rule->kind, key_names[rule->kind], rule->is_remark);
	}
}

bool keys_have(const struct keys *keys, enum key_kind kind)
{
	for (size_t i = 0; i < keys->count; i++) {
		if (keys->items[i].kind == kind)
			return true;
	}
	return false;
}

bool keys_have_code(const struct keys *keys)
{
	return keys_have(keys, KEY_FUNCTION) || keys_have(keys, KEY_DSO) ||
	       keys_have(keys, KEY_LINE);
}
