#include "images/debug_finder.h"

#include "sandbox/workers.h"

enum finder_message {
	FINDER_LINK,  /* From the agent: the file's path, with its NUL, and the link. */
	FINDER_ROOT,  /* The root directory, and the file helper's socket to the agent. */
	FINDER_QUERY, /* A struct debug_query. */
	FINDER_FOUND, /* Its place, and a descriptor. The link closes if there is none. */
};

static void answer_queries(int link, int root_fd, const char *path)
{
	struct debug_query query;
	struct helper_message asked;

	for (uint32_t next = 0;
	     helper_receive(link, HELPER_INBOX(query), &asked) == HELPER_RECEIVED &&
	     helper_message_is(&asked, FINDER_QUERY, sizeof(query), 0) && query.place >= next;
	     next = query.place + 1) {
		AUTO(fd_release) int fd = debug_place_open(root_fd, path, &query);
		const struct helper_message found = { .kind = FINDER_FOUND,
						      .bytes = HELPER_BYTES(query.place),
						      .fd_count = 1,
						      .fds = { fd } };

		if (fd < 0 || !helper_send(link, &found))
			return;
	}
}

/*
 * This holds the file helper's socket open. So if it hangs, the agent counts it as a stuck helper,
 * and its limits on those also bound the threads here.
 */
static void serve(struct helper_message *request)
{
	AUTO(helper_message_release) struct helper_message root = { 0 };
	const char *path;

	if (request->kind == FINDER_LINK && request->fd_count == 1 &&
	    cursor_string(&request->bytes, &path) &&
	    helper_receive(request->fds[0], (struct helper_inbox){ .most_fds = 2 }, &root) ==
		    HELPER_RECEIVED &&
	    helper_message_is(&root, FINDER_ROOT, 0, 2))
		answer_queries(request->fds[0], root.fds[0], path);
}

static int run(void)
{
	return error_report(workers_serve(serve));
}

const struct helper_job debug_finder_job = { .name = "debug",
					     .rights = HELPER_OPENS_PUBLIC_FILES,
					     .run = run };

int debug_finder_connect(struct helper *finder, const char *path)
{
	AUTO(fd_release) int finder_end = -1;
	int helper_end = -1;

	if (error_report(helper_connect(&finder_end, &helper_end)))
		return -1;

	const struct helper_message request = { .kind = FINDER_LINK,
						.bytes = cursor_over(path, strlen(path) + 1),
						.fd_count = 1,
						.fds = { finder_end } };

	if (!helper_send(finder->socket, &request)) {
		helper_stop(finder);
		if (!error_report(helper_start(&debug_finder_job, finder)))
			helper_send(finder->socket, &request);
	}
	return helper_end;
}

void debug_finder_set_root(int link, int root_fd)
{
	helper_send(link, &(struct helper_message){ .kind = FINDER_ROOT,
						    .fd_count = 2,
						    .fds = { root_fd, HELPER_SOCKET } });
}

int debug_finder_open(void *link, struct debug_query *query)
{
	const struct helper_message asked = { .kind = FINDER_QUERY, .bytes = HELPER_BYTES(*query) };
	const struct helper_inbox inbox = { .bytes = &query->place,
					    .capacity = sizeof(query->place),
					    .most_fds = 1 };
	AUTO(helper_message_release) struct helper_message found = { 0 };

	if (!helper_send(*(int *)link, &asked) ||
	    helper_receive(*(int *)link, inbox, &found) != HELPER_RECEIVED ||
	    !helper_message_is(&found, FINDER_FOUND, sizeof(query->place), 1))
		return -1;
	return fd_take(&found.fds[0]);
}
