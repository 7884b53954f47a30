#include "store/rollup.h"

#include "store/sums.h"

/* Bounds the agent's memory. Samples that varied would gain little from being added up. */
#define MOST_TOTALS (96 << 10)
/* Totals spare a reader the samples but not the dictionary, so they must be far fewer. */
#define SAMPLES_PER_TOTAL 4
/* A smaller segment is read whole in milliseconds, so it is given only blocks that cost little. */
#define LARGE_SEGMENT_BYTES (384 << 10)
#define SMALL_SEGMENT_SHARE 32
#define TOTALS_SHARE 8
#define SUMS_SHARE 4
/* Spans take stack numbers too, so samples skip some. No agent's segment has this many. */
#define MOST_SKIPPED_STACK (1 << 20)

struct total {
	uint32_t thread;
	uint32_t stack;
	struct sums_amount amount;
};

struct rollup {
	struct intern totals;
	ARRAY(struct sums_amount) stacks; /* By stored number. */
	struct sample_block records;      /* Intervals that touch are merged. */
	uint64_t samples;
};

static void rollup_release(struct rollup *rollup)
{
	intern_release(&rollup->totals);
	array_release(&rollup->stacks);
	sample_block_release(&rollup->records);
}

/* False if a stack is out of order, which only damage brings about. */
static bool add_records(struct rollup *rollup, const struct sample_block *records,
			bool is_its_event)
{
	array_for_each(interval, &records->intervals) {
		size_t count = rollup->records.intervals.count;

		if (count &&
		    rollup->records.intervals.items[count - 1].until_ms == interval->since_ms)
			interval_merge(&rollup->records.intervals.items[count - 1], interval);
		else if (count < BLOCK_MOST_INTERVALS)
			array_push(&rollup->records.intervals, *interval);
		else
			return false;
	}
	rollup->samples += is_its_event ? records->samples.count : 0;
	array_for_each(sample, &records->samples) {
		struct sums_amount amount = { sample->count, sample->weight };

		if (sample->stack > rollup->stacks.count && sample->stack > MOST_SKIPPED_STACK)
			return false;
		while (sample->stack >= rollup->stacks.count)
			array_push(&rollup->stacks, (struct sums_amount){ 0 });
		if (!is_its_event)
			continue;
		sums_amount_add(&rollup->stacks.items[sample->stack], amount);
		if (rollup->totals.count < MOST_TOTALS) {
			struct total *total = intern_get(
				&rollup->totals, &(struct total){ sample->thread, sample->stack });

			sums_amount_add(&total->amount, amount);
		}
	}
	return true;
}

static int compare_totals(const void *left_total, const void *right_total)
{
	const struct total *left = left_total, *right = right_total;

	return COMPARE(left->thread, right->thread) ?: COMPARE(left->stack, right->stack);
}

static struct error *encode_totals(struct rollup *rollup, struct block_header header,
				   struct buffer *out)
{
	struct sample_block *records = &rollup->records;

	qsort(rollup->totals.items, rollup->totals.count, sizeof(struct total), compare_totals);
	array_reserve(&records->samples, rollup->totals.count);
	for (uint32_t id = 0; id < rollup->totals.count; id++) {
		const struct total *total = intern_at(&rollup->totals, id);

		array_push(&records->samples,
			   (struct sample){ 0, total->amount.weight, total->amount.count,
					    total->thread, total->stack, CPU_UNKNOWN });
	}
	header.kind = BLOCK_TOTALS;
	return sample_block_encode(records, header, out);
}

static struct error *encode_sums(struct rollup *rollup, struct segment *segment,
				 struct block_header header, struct buffer *out)
{
	segment_load_dictionary(segment, UINT64_MAX);
	if (segment->profile->functions.count > SUMS_MOST_FUNCTIONS)
		return NULL;

	AUTO(sums_builder_release)
	struct sums_builder *builder = sums_builder_create(segment->profile);

	for (size_t number = 0; number < rollup->stacks.count; number++) {
		struct sample sample = { .stack = number };

		segment->is_damaged |= !dictionary_translate(segment->decoder, &sample, 1);
		if (rollup->stacks.items[number].count)
			sums_builder_add(builder, sample.stack, rollup->stacks.items[number]);
	}
	header.kind = BLOCK_SUMS;
	return segment->is_damaged ? NULL : sums_encode(builder, &rollup->records, header, out);
}

/* Takes back the block that starts at @start unless it is within its share of @bytes. */
static bool keep_if_cheap(struct buffer *out, size_t start, uint64_t bytes, uint64_t share)
{
	if ((out->size - start) * (bytes < LARGE_SEGMENT_BYTES ? SMALL_SEGMENT_SHARE : share) >
	    bytes)
		out->size = start;
	return out->size > start;
}

/* Both blocks are optional, so one that cannot be encoded is just left out. */
static void roll_up_event(struct segment *segment, const struct block *last, uint32_t event,
			  struct manifest *seal, struct buffer *out)
{
	AUTO(rollup_release) struct rollup rollup = { INTERN_MAP(struct total, amount) };
	struct block_header header = { .event = event,
				       .tag = last->header.tag,
				       .span = segment->span };
	size_t start = out->size;
	bool is_whole = true;

	array_for_each(block, &segment->blocks) {
		if (block->header.kind == BLOCK_SAMPLES && segment_read_records(segment, block)) {
			if (!event && !block->header.event)
				ledger_add(&seal->ledger, &segment->records);
			is_whole = is_whole && add_records(&rollup, &segment->records,
							   block->header.event == event);
		}
	}
	if (!is_whole || segment->is_damaged ||
	    manifest_stream(seal, event).event_kind == EVENT_WAIT)
		return;
	if (rollup.totals.count && rollup.totals.count < MOST_TOTALS &&
	    rollup.totals.count <= rollup.samples / SAMPLES_PER_TOTAL)
		error_free(encode_totals(&rollup, header, out));
	keep_if_cheap(out, start, block_end(last), TOTALS_SHARE);
	intern_release(&rollup.totals);
	array_release(&rollup.records.samples);
	start = out->size;
	error_free(encode_sums(&rollup, segment, header, out));
	if (keep_if_cheap(out, start, block_end(last), SUMS_SHARE))
		seal->sums_offsets[event] = block_end(last) + start;
}

void rollup_segment(struct segment *segment, const struct block *last, struct manifest *seal,
		    struct buffer *out)
{
	for (uint32_t event = 0; event <= seal->further_count; event++)
		roll_up_event(segment, last, event, seal, out);
}
