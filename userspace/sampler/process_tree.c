#include "sampler/process_tree.h"

#include <glob.h>

#include "base/io.h"

enum {
	LARGEST_LISTING = 32 << 20
};

bool pid_list_has(const pid_list *list, pid_t pid)
{
	array_for_each(item, list) {
		if (*item == pid)
			return true;
	}
	return false;
}

/* A child is listed under the thread that forked it. */
static void add_children(pid_t parent, pid_list *out)
{
	AUTO(memory_release) char *pattern = string_format("/proc/%d/task/*/children", parent);
	AUTO(globfree) glob_t listings = { 0 };

	glob(pattern, GLOB_NOSORT, NULL, &listings);
	for (size_t i = 0; i < listings.gl_pathc; i++) {
		AUTO(buffer_release) struct buffer text = { 0 };
		AUTO(error_release)
		struct error *err = io_read_file(listings.gl_pathv[i], LARGEST_LISTING, &text);
		char *at = err ? "" : (char *)text.bytes;

		for (pid_t pid; (pid = (pid_t)strtol(at, &at, 10)) > 0;)
			array_push(out, pid);
	}
}

void process_tree_visit(pid_t root, bool (*visit)(void *context, pid_t pid), void *context)
{
	AUTO(array_release) pid_list waiting = { 0 };

	add_children(root, &waiting);
	while (waiting.count) {
		pid_t pid = waiting.items[--waiting.count];

		if (visit(context, pid))
			add_children(pid, &waiting);
	}
}
