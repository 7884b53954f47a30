#include "push/delivery.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>
#include <sys/random.h>

#include "base/clock.h"
#include "base/log.h"

enum {
	/* The server answers only after its next flush, some half a second later. */
	GROUP_LIMIT = 8,
	FIRST_BACKOFF_MS = 250,
	LONGEST_BACKOFF_MS = 60000,
	REFUSAL_NOTE_MS = 60000,
};

/* The first requests in the outbox, sent together. */
struct request_group {
	struct http_exchange exchanges[GROUP_LIMIT];
	size_t count;
	const struct http_exchange *failure; /* The gravest that is still to be sent, or NULL. */
	int64_t retry_after_ms;
};

static void request_group_release(struct request_group *group)
{
	for (size_t i = 0; i < group->count; i++)
		buffer_release(&group->exchanges[i].request);
}

static struct error *load_group(const struct push_progress *progress, size_t limit,
				struct request_group *group)
{
	uint64_t bytes = 0;

	while (group->count < MIN(limit, progress->waiting.count)) {
		const struct push_outbox_entry *entry = &progress->waiting.items[group->count];

		bytes += entry->profile_bytes;
		if (group->count && bytes > PUSH_PROFILE_BYTES)
			break;

		struct error *err = push_progress_fetch(progress, entry,
							&group->exchanges[group->count++].request);
		if (err)
			return err;
	}
	return NULL;
}

static void count_refusal(struct push_delivery *delivery, uint64_t samples, const char *reason)
{
	delivery->progress->samples[PUSH_REFUSED] += samples;
	if (clock_monotonic_ms() < delivery->next_refusal_note_ms)
		return;
	delivery->next_refusal_note_ms = clock_monotonic_ms() + REFUSAL_NOTE_MS;
	log_note(
		"%s refused %" PRIu64 " samples (%" PRIu64 " so far): %s%s", delivery->url, samples,
		delivery->progress->samples[PUSH_REFUSED], reason,
		strstr(reason, "ingestion window")
			? "; the server's -validation.reject-older-than sets how late they may come"
			: "");
}

/* Counts what the server has dealt with, and takes it out of the outbox. */
static struct error *settle_group(struct push_delivery *delivery, struct request_group *group)
{
	struct push_progress *progress = delivery->progress;
	size_t kept = 0;

	for (size_t i = 0; i < progress->waiting.count; i++) {
		const struct http_exchange *exchange =
			i < group->count ? &group->exchanges[i] : NULL;
		struct push_outbox_entry entry = progress->waiting.items[i];

		if (!exchange) {
			progress->waiting.items[kept++] = entry;
		} else if (exchange->verdict == HTTP_ACCEPTED) {
			progress->samples[PUSH_SENT] += entry.samples;
			progress->accepted_ms = clock_wall_ms();
		} else if (exchange->verdict == HTTP_REFUSED) {
			count_refusal(delivery, entry.samples, exchange->reason);
		} else {
			progress->waiting.items[kept++] = entry;
			group->retry_after_ms =
				MAX(group->retry_after_ms, exchange->retry_after_ms);
			if (!group->failure || exchange->verdict == HTTP_HOLD)
				group->failure = exchange;
		}
	}
	if (kept == progress->waiting.count)
		return NULL;
	progress->waiting.count = kept;
	return push_progress_save(progress);
}

/* The random half keeps a fleet from coming back to a restarted server all at once. */
static int64_t choose_delay(int64_t backoff_ms, int64_t retry_after_ms)
{
	uint32_t noise = 0;

	if (getrandom(&noise, sizeof(noise), GRND_NONBLOCK) < 0)
		noise = clock_ns(CLOCK_MONOTONIC);
	return MAX(backoff_ms / 2, retry_after_ms) + noise % (backoff_ms / 2);
}

bool push_delivery_pause(const struct push_delivery *delivery, int64_t milliseconds)
{
	struct pollfd stop = { delivery->stop_fd, POLLIN };

	return TEMP_FAILURE_RETRY(poll(&stop, 1, (int)milliseconds)) > 0;
}

static struct error *back_off(const struct push_delivery *delivery,
			      const struct request_group *group, int64_t backoff_ms,
			      int64_t failing_ms)
{
	int64_t delay_ms = choose_delay(backoff_ms, group->retry_after_ms);
	bool is_hopeless =
		group->failure->verdict == HTTP_HOLD && delivery->patience_ms != PUSH_FOREVER;

	if (is_hopeless || failing_ms + delay_ms > delivery->patience_ms)
		return error_new("pushing to %s: %s; the next push goes on from here",
				 delivery->url, group->failure->reason);
	log_note("pushing to %s: %s; trying again in %.1f s", delivery->url, group->failure->reason,
		 (double)delay_ms / MS_PER_SECOND);
	push_delivery_pause(delivery, delay_ms);
	return NULL;
}

struct error *push_deliver(struct push_delivery *delivery)
{
	int64_t backoff_ms = 0, well_ms = clock_monotonic_ms();
	struct error *err = NULL;

	while (!err && delivery->progress->waiting.count && !push_delivery_pause(delivery, 0)) {
		AUTO(request_group_release) struct request_group group = { 0 };

		/* A server in trouble gets one request at a time. */
		err = load_group(delivery->progress, backoff_ms ? 1 : GROUP_LIMIT, &group);
		if (!err)
			err = http_post(delivery->client, group.exchanges, group.count,
					delivery->stop_fd);
		if (!err)
			err = settle_group(delivery, &group);
		if (err || push_delivery_pause(delivery, 0))
			break;
		if (group.failure) {
			backoff_ms = backoff_ms ? MIN(2 * backoff_ms, LONGEST_BACKOFF_MS)
						: FIRST_BACKOFF_MS;
			err = back_off(delivery, &group, backoff_ms,
				       clock_monotonic_ms() - well_ms);
		} else {
			backoff_ms = 0;
			well_ms = clock_monotonic_ms();
		}
	}
	return err;
}
