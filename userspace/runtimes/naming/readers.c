#include "runtimes/naming/readers.h"

#include <errno.h>
#include <sys/epoll.h>

#include "base/clock.h"
#include "base/log.h"

enum {
	STALLED_MS = 5000,
	IDLE_MS = 60000,
};

void readers_init(struct readers *readers, int poll_fd)
{
	*readers = (struct readers){ .poll_fd = poll_fd };
	for (size_t i = 0; i < MOST_READERS; i++)
		readers->all[i].helper.socket = -1;
}

static void stop(struct readers *readers, struct reader *reader)
{
	/* A delivery may hold a copy of the socket, which would keep it in the set. */
	if (reader->helper.socket >= 0)
		epoll_ctl(readers->poll_fd, EPOLL_CTL_DEL, reader->helper.socket, NULL);
	helper_stop(&reader->helper);
	reader->used_ms = 0;
}

void readers_release(struct readers *readers)
{
	for (size_t i = 0; i < MOST_READERS; i++)
		stop(readers, &readers->all[i]);
}

struct reader *readers_find_idle(struct readers *readers, uint32_t uid)
{
	struct reader *oldest = NULL;

	for (struct reader *reader = readers->all; reader < readers->all + MOST_READERS; reader++) {
		if (reader->helper.socket >= 0 && reader->uid == uid)
			return reader->subject ? NULL : reader;
		if (!reader->subject && (!oldest || reader->used_ms < oldest->used_ms))
			oldest = reader;
	}
	if (oldest) {
		stop(readers, oldest);
		oldest->uid = uid;
	}
	return oldest;
}

static bool start(struct readers *readers, struct reader *reader)
{
	AUTO(error_release) struct error *err = helper_start(&naming_helper_job, &reader->helper);

	if (!err && epoll_ctl(readers->poll_fd, EPOLL_CTL_ADD, reader->helper.socket,
			      &(struct epoll_event){ .events = EPOLLIN }))
		err = error_os(errno, "watching a helper");
	if (err && !readers->has_complained)
		log_note("scripts' functions go unnamed for now: %s", error_message(err));
	readers->has_complained = err;
	return !err;
}

bool readers_ask(struct readers *readers, struct reader *reader, uint64_t subject, uint32_t kind,
		 struct buffer *request, const struct process_address *address)
{
	if ((reader->helper.socket < 0 && !start(readers, reader)) ||
	    !delivery_start(reader->helper.socket, kind, request, address)) {
		stop(readers, reader);
		return false;
	}
	reader->subject = subject;
	reader->used_ms = clock_monotonic_ms();
	return true;
}

void readers_collect(struct readers *readers, readers_callback *callback, void *context)
{
	static uint8_t bytes[NAMING_MESSAGE_BYTES];
	int64_t now_ms = clock_monotonic_ms();

	for (struct reader *reader = readers->all; reader < readers->all + MOST_READERS; reader++) {
		if (reader->helper.socket < 0)
			continue;

		struct helper_message answer;
		enum helper_receipt receipt =
			helper_receive(reader->helper.socket, HELPER_INBOX(bytes), &answer);
		uint64_t subject = reader->subject;

		if (receipt == HELPER_NOTHING_YET &&
		    now_ms - reader->used_ms < (subject ? STALLED_MS : IDLE_MS))
			continue;
		reader->subject = 0;
		if (!subject ||
		    !callback(context, subject, receipt == HELPER_RECEIVED ? &answer : NULL))
			stop(readers, reader);
	}
}
