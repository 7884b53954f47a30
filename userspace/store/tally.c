#include "store/tally.h"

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

struct total {
	uint32_t thread;
	uint32_t stack;
	struct sums_amount amount;
};

struct tally {
	struct intern totals;
	ARRAY(struct sums_amount) stacks; /* By stored number. */
	struct records records;           /* Intervals that touch are merged. */
	uint64_t samples;
};

static void tally_release(struct tally *tally)
{
	intern_release(&tally->totals);
	array_release(&tally->stacks);
	records_release(&tally->records);
}

/* False if a stack is out of order, which only damage brings about. */
static bool add_records(struct tally *tally, const struct records *records)
{
	array_for_each(interval, &records->intervals) {
		size_t count = tally->records.intervals.count;

		if (count &&
		    tally->records.intervals.items[count - 1].until_ms == interval->since_ms)
			interval_merge(&tally->records.intervals.items[count - 1], interval);
		else if (count < RECORDS_MOST_INTERVALS)
			array_push(&tally->records.intervals, *interval);
		else
			return false;
	}
	tally->samples += records->samples.count;
	array_for_each(sample, &records->samples) {
		struct sums_amount amount = { sample->count, sample->weight };

		if (sample->stack > tally->stacks.count)
			return false;
		if (sample->stack == tally->stacks.count)
			array_push(&tally->stacks, (struct sums_amount){ 0 });
		sums_amount_add(&tally->stacks.items[sample->stack], amount);
		if (tally->totals.count < MOST_TOTALS) {
			struct total *total = intern_get(
				&tally->totals, &(struct total){ sample->thread, sample->stack });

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

static struct error *encode_totals(struct tally *tally, struct block_header header,
				   struct buffer *out)
{
	struct records *records = &tally->records;

	qsort(tally->totals.items, tally->totals.count, sizeof(struct total), compare_totals);
	array_reserve(&records->samples, tally->totals.count);
	for (uint32_t id = 0; id < tally->totals.count; id++) {
		const struct total *total = intern_at(&tally->totals, id);

		array_push(&records->samples,
			   (struct sample){ 0, total->amount.weight, total->amount.count,
					    total->thread, total->stack, CPU_UNKNOWN });
	}
	header.kind = BLOCK_TOTALS;
	return records_encode(records, header, out);
}

static struct error *encode_sums(struct tally *tally, struct segment *segment,
				 struct block_header header, struct buffer *out)
{
	segment_load_dictionary(segment, UINT64_MAX);
	if (segment->profile->functions.count > SUMS_MOST_FUNCTIONS)
		return NULL;

	AUTO(sums_builder_release)
	struct sums_builder *builder = sums_builder_create(segment->profile);

	for (size_t number = 0; number < tally->stacks.count; number++) {
		struct sample sample = { .stack = number };

		segment->is_damaged |= !dictionary_translate(segment->decoder, &sample, 1);
		sums_builder_add(builder, sample.stack, tally->stacks.items[number]);
	}
	header.kind = BLOCK_SUMS;
	return segment->is_damaged ? NULL : sums_encode(builder, &tally->records, header, out);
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
void tally_segment(struct segment *segment, const struct block *last, struct manifest *seal,
		   struct buffer *out)
{
	AUTO(tally_release) struct tally tally = { INTERN_MAP(struct total, amount) };
	struct block_header header = { .tag = last->header.tag, .span = segment->span };
	bool is_whole = true;

	array_for_each(block, &segment->blocks) {
		if (block->header.kind == BLOCK_SAMPLES && segment_read_records(segment, block)) {
			ledger_add(&seal->ledger, &segment->records);
			is_whole = is_whole && add_records(&tally, &segment->records);
		}
	}
	if (!is_whole || segment->is_damaged)
		return;
	if (tally.totals.count && tally.totals.count < MOST_TOTALS &&
	    tally.totals.count <= tally.samples / SAMPLES_PER_TOTAL)
		error_free(encode_totals(&tally, header, out));
	keep_if_cheap(out, 0, block_end(last), TOTALS_SHARE);
	intern_release(&tally.totals);
	array_release(&tally.records.samples);

	size_t start = out->size;

	error_free(encode_sums(&tally, segment, header, out));
	if (keep_if_cheap(out, start, block_end(last), SUMS_SHARE))
		seal->sums_offset = block_end(last) + start;
}
