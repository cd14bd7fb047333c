/*
 * The cycles that each block of code took in several recordings. A block runs from where one taken
 * branch arrives to where the next leaves, and the CPU notes its cycles with that branch.
 */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

struct block {
	const char *function; /* its name */
	const struct profile_location *start, *end;
	size_t first_sum;
};

struct block_sum {
	u64 cycles, runs;
};

/* All zeros is safe to deinit. */
struct blocks {
	const struct profile *profile;
	/* Those that the first recording has, by function and then by the size of their change. */
	VECTOR(struct block) list;
	VECTOR(struct block_sum) sums; /* by block and input */
};

/* The profile is a merged one of branches; see profile_options.block_starts. */
MUST_CHECK struct error *blocks_init(struct blocks *blocks, const struct profile *profile,
				     const char *event);
void blocks_deinit(struct blocks *blocks);

/* The index of a function's first block, or of where that would be. */
size_t blocks_find(const struct blocks *blocks, const char *function);

/* Of the mean, from the first input to this one. False if this one never ran it. */
bool block_change(const struct blocks *blocks, const struct block *block, size_t input,
		  s64 *cycles);

/* Such as "[a.c:4 -> a.c:7]", or without lines the offsets in its function. */
void block_write_range(const struct blocks *blocks, const struct block *block, struct buffer *out);
