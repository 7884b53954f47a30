/*
 * Finds the line that an instruction sequence is running. Its table of lines has an entry for each
 * run of instructions, and an index that tells how many runs begin at or before a position. The
 * index is struct succ_index_table in iseq.c: ranks for the first positions, then blocks of bits.
 */
#pragma once

#include "runtimes/ruby/work.h"

#define RUBY_FIRST_POSITIONS 54
#define RUBY_FIRST_RANKS_IN_A_WORD 9
#define RUBY_FIRST_RANK_BITS 7
#define RUBY_BLOCK_POSITIONS 512
#define RUBY_WORD_RANK_BITS 9

struct ruby_rank_block {
	__u32 rank;
	__u64 word_ranks; /* Within the block, of each word of bits but the first. */
	__u64 bits[RUBY_BLOCK_POSITIONS / 64];
};

UNWIND_INLINE __u64 ruby_packed_rank(__u64 ranks, __u64 number, __u64 bits)
{
	return ranks >> number * bits & ((1u << bits) - 1);
}

UNWIND_INLINE __u64 ruby_rank(struct walk *walk, __u64 index, __u64 position)
{
	if (position < RUBY_FIRST_POSITIONS)
		return ruby_packed_rank(
			ruby_word(walk, index, position / RUBY_FIRST_RANKS_IN_A_WORD),
			position % RUBY_FIRST_RANKS_IN_A_WORD, RUBY_FIRST_RANK_BITS);
	position -= RUBY_FIRST_POSITIONS;

	__u64 block = index + (__u64)RUBY_FIRST_POSITIONS / RUBY_FIRST_RANKS_IN_A_WORD * ARCH_WORD +
		      position / RUBY_BLOCK_POSITIONS * sizeof(struct ruby_rank_block);
	__u64 word = position % RUBY_BLOCK_POSITIONS / 64;
	__u64 bits = ruby_word(walk, block + offsetof(struct ruby_rank_block, bits), word);
	__u64 ranks = walk_read_word(walk, block + offsetof(struct ruby_rank_block, word_ranks));

	return (__u32)walk_read_word(walk, block) +
	       (word ? ruby_packed_rank(ranks, word - 1, RUBY_WORD_RANK_BITS) : 0) +
	       __builtin_popcountll(bits << (63 - position % 64));
}

/* Of work->pc in work->body. 0 if it is not known. */
WALK_FUNCTION int ruby_find_line(struct walk *walk)
{
	if (!walk)
		return 0;

	const struct ruby_layout *layout = ruby_layout(walk);
	const struct ruby_work *work = ruby_work(walk);
	__u64 position = (work->pc - work->body[RUBY_BODY_CODE]) / ARCH_WORD;
	__u64 count = (__u32)RUBY_FIELD(work->body, layout->body_line_count), rank = 1;
	__s32 line;

	/* The first word has the type, and then the size of the code. */
	if (position > work->body[0] >> 32)
		return 0;
	/* The program counter is already past the instruction that runs. */
	if (count > 1)
		rank = ruby_rank(walk, RUBY_FIELD(work->body, layout->body_line_index),
				 position ? position - 1 : 0);
	if (rank - 1 >= count)
		return 0;
	walk_read(walk,
		  RUBY_FIELD(work->body, layout->body_lines) + (rank - 1) * layout->line_bytes,
		  &line, sizeof(line));
	return line > 0 ? line : 0;
}
