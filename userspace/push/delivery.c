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
	WAVE_LIMIT = 8,
	FIRST_BACKOFF_MS = 250,
	LONGEST_BACKOFF_MS = 60000,
	REFUSAL_NOTE_MS = 60000,
};

/* The first requests in the outbox, sent together. */
struct wave {
	struct http_exchange exchanges[WAVE_LIMIT];
	size_t count;
	const struct http_exchange *failure; /* The gravest that is still to be sent, or NULL. */
	int64_t retry_after_ms;
};

static void wave_release(struct wave *wave)
{
	for (size_t i = 0; i < wave->count; i++)
		buffer_release(&wave->exchanges[i].request);
}

static struct error *load_wave(const struct push_progress *progress, size_t limit,
			       struct wave *wave)
{
	uint64_t bytes = 0;

	while (wave->count < MIN(limit, progress->waiting.count)) {
		const struct push_parcel *parcel = &progress->waiting.items[wave->count];

		bytes += parcel->profile_bytes;
		if (wave->count && bytes > PUSH_PROFILE_BYTES)
			break;

		struct error *err = push_progress_fetch(progress, parcel,
							&wave->exchanges[wave->count++].request);
		if (err)
			return err;
	}
	return NULL;
}

static void count_refusal(struct courier *courier, uint64_t samples, const char *reason)
{
	courier->progress->samples[PUSH_REFUSED] += samples;
	if (clock_monotonic_ms() < courier->next_refusal_note_ms)
		return;
	courier->next_refusal_note_ms = clock_monotonic_ms() + REFUSAL_NOTE_MS;
	log_note(
		"%s refused %" PRIu64 " samples (%" PRIu64 " so far): %s%s", courier->url, samples,
		courier->progress->samples[PUSH_REFUSED], reason,
		strstr(reason, "ingestion window")
			? "; the server's -validation.reject-older-than sets how late they may come"
			: "");
}

/* Counts what the server has dealt with, and takes it out of the outbox. */
static struct error *settle_wave(struct courier *courier, struct wave *wave)
{
	struct push_progress *progress = courier->progress;
	size_t kept = 0;

	for (size_t i = 0; i < progress->waiting.count; i++) {
		const struct http_exchange *exchange = i < wave->count ? &wave->exchanges[i] : NULL;
		struct push_parcel parcel = progress->waiting.items[i];

		if (!exchange) {
			progress->waiting.items[kept++] = parcel;
		} else if (exchange->verdict == HTTP_ACCEPTED) {
			progress->samples[PUSH_SENT] += parcel.samples;
			progress->accepted_ms = clock_wall_ms();
		} else if (exchange->verdict == HTTP_REFUSED) {
			count_refusal(courier, parcel.samples, exchange->reason);
		} else {
			progress->waiting.items[kept++] = parcel;
			wave->retry_after_ms = MAX(wave->retry_after_ms, exchange->retry_after_ms);
			if (!wave->failure || exchange->verdict == HTTP_HOLD)
				wave->failure = exchange;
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

bool courier_pause(const struct courier *courier, int64_t milliseconds)
{
	struct pollfd stop = { courier->stop_fd, POLLIN };

	return TEMP_FAILURE_RETRY(poll(&stop, 1, (int)milliseconds)) > 0;
}

static struct error *back_off(const struct courier *courier, const struct wave *wave,
			      int64_t backoff_ms, int64_t failing_ms)
{
	int64_t delay_ms = choose_delay(backoff_ms, wave->retry_after_ms);
	bool is_hopeless =
		wave->failure->verdict == HTTP_HOLD && courier->patience_ms != PUSH_FOREVER;

	if (is_hopeless || failing_ms + delay_ms > courier->patience_ms)
		return error_new("pushing to %s: %s; the next push goes on from here", courier->url,
				 wave->failure->reason);
	log_note("pushing to %s: %s; trying again in %.1f s", courier->url, wave->failure->reason,
		 (double)delay_ms / MS_PER_SECOND);
	courier_pause(courier, delay_ms);
	return NULL;
}

struct error *courier_deliver(struct courier *courier)
{
	int64_t backoff_ms = 0, well_ms = clock_monotonic_ms();
	struct error *err = NULL;

	while (!err && courier->progress->waiting.count && !courier_pause(courier, 0)) {
		AUTO(wave_release) struct wave wave = { 0 };

		/* A server in trouble gets one request at a time. */
		err = load_wave(courier->progress, backoff_ms ? 1 : WAVE_LIMIT, &wave);
		if (!err)
			err = http_post(courier->client, wave.exchanges, wave.count,
					courier->stop_fd);
		if (!err)
			err = settle_wave(courier, &wave);
		if (err || courier_pause(courier, 0))
			break;
		if (wave.failure) {
			backoff_ms = backoff_ms ? MIN(2 * backoff_ms, LONGEST_BACKOFF_MS)
						: FIRST_BACKOFF_MS;
			err = back_off(courier, &wave, backoff_ms, clock_monotonic_ms() - well_ms);
		} else {
			backoff_ms = 0;
			well_ms = clock_monotonic_ms();
		}
	}
	return err;
}
