#include "store/thinning.h"

#include "base/clock.h"
#include "base/log.h"

#define SPARED_MS (MS_PER_SECOND * 60 * 60 * 24)
/* A flush adds a few blocks, each read in five passes, so thinning outruns even a full queue. */
#define STEPS_AT_ONCE 128

/*
 * The newest day stays as it is, as far as it fits in half of the limit. The newest segment always
 * does. Returns how many segments are older than those.
 */
static size_t count_unspared(const file_list *segments, uint64_t keep_bytes)
{
	size_t count = segments->count;
	struct window spared = { 0 };

	for (uint64_t bytes = 0; count; count--) {
		const struct store_file *file = &segments->items[count - 1];

		bytes += file->bytes;
		if (count < segments->count && bytes > keep_bytes / 2)
			break;
		if (file->kind != FILE_SEALED)
			continue;
		window_extend(&spared, file->span);
		if (spared.until_ms - file->span.until_ms >= SPARED_MS)
			break;
	}
	return count;
}

/* A full disk fails every attempt, so only the first is logged. */
static void note_failure(struct thinning *thinning, struct error *err)
{
	if (err && !thinning->is_failing)
		log_note("%s; old history is removed instead", error_message(err));
	thinning->is_failing |= err != NULL;
	error_free(err);
}

void thinning_start(struct thinning *thinning, struct catalog *catalog, uint64_t keep_bytes)
{
	note_failure(thinning, catalog_list(catalog));

	size_t count = count_unspared(&catalog->segments, keep_bytes);

	for (size_t i = 0; i < count && !thinning->thinner; i++) {
		const struct store_file *file = &catalog->segments.items[i];

		if (file->kind != FILE_SEALED || file->sequence < thinning->sequence)
			continue;
		note_failure(thinning, thinner_create(catalog, *file, &thinning->thinner));
		thinning->sequence = file->sequence + !thinning->thinner;
	}
}

bool thinning_continue(struct thinning *thinning)
{
	enum thinner_state state = THINNER_WORKING;
	struct error *err = NULL;

	for (int step = 0; !err && state == THINNER_WORKING && step < STEPS_AT_ONCE; step++)
		err = thinner_step(thinning->thinner, &state);
	if (!err && state == THINNER_WORKING)
		return true;
	thinner_destroy(TAKE(thinning->thinner));
	if (err) {
		note_failure(thinning, err);
		return false;
	}
	thinning->sequence++;
	thinning->is_failing = false;
	return true;
}

void thinning_release(struct thinning *thinning)
{
	thinner_destroy(thinning->thinner);
	*thinning = (struct thinning){ 0 };
}
