#include "runtimes/naming/helper_pool.h"

#include <errno.h>
#include <sys/epoll.h>

#include "base/clock.h"
#include "base/log.h"

enum {
	STALLED_MS = 5000,
	IDLE_MS = 60000,
};

void helper_pool_init(struct helper_pool *pool, int poll_fd)
{
	*pool = (struct helper_pool){ .poll_fd = poll_fd };
	for (size_t i = 0; i < POOL_SIZE; i++)
		pool->all[i].helper.socket = -1;
}

static void stop(struct helper_pool *pool, struct pooled_helper *member)
{
	/* A request that is on its way may hold a copy of the socket, which would keep it in the
	 * set. */
	if (member->helper.socket >= 0)
		epoll_ctl(pool->poll_fd, EPOLL_CTL_DEL, member->helper.socket, NULL);
	helper_stop(&member->helper);
	member->used_ms = 0;
}

void helper_pool_release(struct helper_pool *pool)
{
	for (size_t i = 0; i < POOL_SIZE; i++)
		stop(pool, &pool->all[i]);
}

struct pooled_helper *helper_pool_find_idle(struct helper_pool *pool, uint32_t uid)
{
	struct pooled_helper *oldest = NULL;

	for (struct pooled_helper *member = pool->all; member < pool->all + POOL_SIZE; member++) {
		if (member->helper.socket >= 0 && member->uid == uid)
			return member->subject ? NULL : member;
		if (!member->subject && (!oldest || member->used_ms < oldest->used_ms))
			oldest = member;
	}
	if (oldest) {
		stop(pool, oldest);
		oldest->uid = uid;
	}
	return oldest;
}

static bool start(struct helper_pool *pool, struct pooled_helper *member)
{
	AUTO(error_release) struct error *err = helper_start(&naming_helper_job, &member->helper);

	if (!err && epoll_ctl(pool->poll_fd, EPOLL_CTL_ADD, member->helper.socket,
			      &(struct epoll_event){ .events = EPOLLIN }))
		err = error_os(errno, "watching a helper");
	if (err && !pool->has_complained)
		log_note("scripts' functions go unnamed for now: %s", error_message(err));
	pool->has_complained = err;
	return !err;
}

bool helper_pool_ask(struct helper_pool *pool, struct pooled_helper *member, uint64_t subject,
		     uint32_t kind, struct buffer *request, const struct process_address *address)
{
	if ((member->helper.socket < 0 && !start(pool, member)) ||
	    !memory_request_send(member->helper.socket, kind, request, address)) {
		stop(pool, member);
		return false;
	}
	member->subject = subject;
	member->used_ms = clock_monotonic_ms();
	return true;
}

void helper_pool_collect(struct helper_pool *pool, helper_pool_callback *callback, void *context)
{
	static uint8_t bytes[NAMING_MESSAGE_BYTES];
	int64_t now_ms = clock_monotonic_ms();

	for (struct pooled_helper *member = pool->all; member < pool->all + POOL_SIZE; member++) {
		if (member->helper.socket < 0)
			continue;

		struct helper_message answer;
		enum helper_receipt receipt =
			helper_receive(member->helper.socket, HELPER_INBOX(bytes), &answer);
		uint64_t subject = member->subject;

		if (receipt == HELPER_NOTHING_YET &&
		    now_ms - member->used_ms < (subject ? STALLED_MS : IDLE_MS))
			continue;
		member->subject = 0;
		if (!subject ||
		    !callback(context, subject, receipt == HELPER_RECEIVED ? &answer : NULL))
			stop(pool, member);
	}
}
