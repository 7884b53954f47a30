#include "store/segment_encoder.h"

#include "base/clock.h"
#include "base/hash.h"

struct error *segment_encoder_start(struct segment_encoder *encoder, const struct profile *profile,
				    const struct manifest *manifest, struct buffer *out)
{
	int64_t now = clock_ns(CLOCK_MONOTONIC);

	encoder->dictionary = dictionary_encoder_create(profile);
	encoder->tag = hash_bytes(&now, sizeof(now));
	return manifest_encode(
		manifest, (struct block_header){ .kind = BLOCK_OPENING, .tag = encoder->tag }, out);
}

struct error *segment_encoder_add(struct segment_encoder *encoder, struct sample_block *records,
				  struct buffer *out)
{
	struct block_header header = { .kind = BLOCK_SAMPLES, .tag = encoder->tag };

	if (records->samples.count > BLOCK_MOST_SAMPLES)
		return error_new("over the limit of %d samples in one flush", BLOCK_MOST_SAMPLES);
	sample_block_sort(records);
	return dictionary_encode(encoder->dictionary, encoder->tag, records->samples.items,
				 records->samples.count, out)
		       ?: sample_block_encode(records, header, out);
}

void segment_encoder_release(struct segment_encoder *encoder)
{
	dictionary_encoder_destroy(TAKE(encoder->dictionary));
}
