/* A sealed segment's self and total amounts by function, which need no dictionary to be read. */
#pragma once

#include "store/reader.h"
#include "store/sample_block.h"

#define SUMS_MOST_FUNCTIONS (1 << 20)

struct sums_amount {
	uint64_t count;
	uint64_t weight;
};

static inline void sums_amount_add(struct sums_amount *sum, struct sums_amount amount)
{
	sum->count += amount.count;
	sum->weight += amount.weight;
}

struct sums_builder;

/* Adds display names to @profile, which must outlive it. */
struct sums_builder *sums_builder_create(struct profile *profile);
void sums_builder_destroy(struct sums_builder *builder);
DEFINE_RELEASE(sums_builder, sums_builder_destroy)

void sums_builder_add(struct sums_builder *builder, uint32_t stack, struct sums_amount amount);
/* Of @records, only the intervals are used. */
struct error *sums_encode(struct sums_builder *builder, const struct sample_block *records,
			  struct block_header header, struct buffer *out);

/* A block as read. Zeroed is empty. */
struct sums {
	struct profile *profile;
	struct store_sums view;
	ARRAY(struct store_function_sum) functions;
	ARRAY(uint64_t) awaited; /* Late names for these processes would make it wrong. */
	struct sample_block records;
};

bool sums_decode(struct block_body *body, struct window span, struct sums *out);
void sums_release(struct sums *sums);
