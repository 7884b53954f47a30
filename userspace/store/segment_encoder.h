/* Turns samples into the blocks of one segment, up to its seal. */
#pragma once

#include "store/dictionary.h"
#include "store/manifest.h"

struct segment_encoder {
	struct dictionary_encoder *dictionary;
	uint32_t tag;
};

/* Appends the opening block. @profile must outlive @encoder. */
struct error *segment_encoder_start(struct segment_encoder *encoder, const struct profile *profile,
				    const struct manifest *manifest, struct buffer *out);
/* Appends the blocks of one flush. It reorders and renumbers the samples. */
struct error *segment_encoder_add(struct segment_encoder *encoder, struct sample_block *records,
				  struct buffer *out);
void segment_encoder_release(struct segment_encoder *encoder);
