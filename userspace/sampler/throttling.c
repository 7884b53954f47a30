#include "sampler/throttling.h"

#include <string.h>
#include <sys/param.h>

enum {
	/* Twice what the kernel can report between two drains. */
	MOST_GAPS = 1024
};

void throttling_release(struct throttling *throttling)
{
	array_release(&throttling->gaps);
}

static struct throttling_gap *open_gap(const struct throttling *throttling)
{
	size_t count = throttling->gaps.count;

	if (!count || throttling->gaps.items[count - 1].until_ns != UINT64_MAX)
		return NULL;
	return &throttling->gaps.items[count - 1];
}

/* Called when a gap ends and when its sample comes, which happen in either order. */
static void count_if_known(struct throttling *throttling, const struct throttling_gap *gap)
{
	if (gap->is_in_scope && gap->until_ns != UINT64_MAX)
		throttling->lost_ns += MIN(gap->until_ns - gap->since_ns, throttling->tick_ns);
}

void throttling_end_gap(struct throttling *throttling, uint64_t time_ns)
{
	struct throttling_gap *gap = open_gap(throttling);

	if (!gap)
		return;
	gap->until_ns = time_ns;
	count_if_known(throttling, gap);
}

void throttling_begin_gap(struct throttling *throttling, uint64_t time_ns)
{
	/* The notice of the last one's end may not have fitted into the kernel's buffer. */
	throttling_end_gap(throttling, time_ns);
	if (throttling->gaps.count == MOST_GAPS) {
		throttling->gaps.count = MOST_GAPS / 2;
		throttling->passed -= MIN(throttling->passed, MOST_GAPS / 2);
		memcpy(throttling->gaps.items, throttling->gaps.items + MOST_GAPS / 2,
		       MOST_GAPS / 2 * sizeof(struct throttling_gap));
	}
	array_push(&throttling->gaps,
		   (struct throttling_gap){ .since_ns = time_ns, .until_ns = UINT64_MAX });
}

void throttling_note_sample(struct throttling *throttling, uint64_t time_ns)
{
	for (; throttling->passed < throttling->gaps.count; throttling->passed++) {
		struct throttling_gap *gap = &throttling->gaps.items[throttling->passed];

		if (gap->until_ns <= time_ns)
			continue;
		if (gap->since_ns <= time_ns && !gap->is_in_scope) {
			gap->is_in_scope = true;
			count_if_known(throttling, gap);
		}
		return;
	}
}

/* An event that fires too often is stopped again within each tick. */
bool throttling_is_needless(const struct throttling *throttling)
{
	const struct throttling_gap *gap = open_gap(throttling);

	return gap && (!gap->is_in_scope || gap == throttling->gaps.items ||
		       gap->since_ns - gap[-1].until_ns > 2 * throttling->tick_ns);
}
