/* How often each distinct stack came. Every worker has its own, and they are merged at the end. */
#pragma once

#include "views/profile/frames.h"

/*
 * Looking a stack up takes two reads that mostly miss the CPU's caches. So this many wait, and
 * their reads are started together.
 */
#define COUNTS_QUEUE_SIZE 32
#define COUNTS_RECENT_CONTEXTS 256

/* What tells stacks apart besides their frames. Many share one. */
struct stack_context {
	u64 hash; /* filled in by counts_context() */
	const struct event *event;
	const char *comm, *trace;
	s32 pid, tid;
	u32 cpu;
	bool excluded, comm_recorded;
	struct profile_branch branch; /* zero its padding */
};

struct counted_stack {
	u64 hash;
	struct counted_stack *same_hash;
	struct counted_stack *merged_into; /* NULL unless another worker had it too */
	u64 samples, period;
	u64 first_sequence;
	const struct stack_context *context;
	union {
		u32 first_branch; /* orders the stacks that one sample gave */
		u32 number;	  /* in the profile, once it is published */
	};
	u32 depth, leaf;
	u32 frames[]; /* room for at least one */
};

struct counted_moment {
	struct profile_moment moment;
	const struct counted_stack *stack;
};

/* The first and the last name that records gave a thread. */
struct thread_comms {
	s32 tid;
	struct sighted_comm {
		const char *comm;
		u64 sequence;
	} first, last;
};

/* All zeros is empty. */
struct counts {
	bool keeps_timeline;
	struct table by_hash;
	VECTOR(struct counted_stack *) stacks;
	struct arena arena;
	struct interner contexts;
	const struct stack_context *recent_contexts[COUNTS_RECENT_CONTEXTS]; /* by tid */
	struct table comm_by_tid;
	VECTOR(struct thread_comms) comms;
	VECTOR(struct counted_moment) timeline;

	struct queued_stack {
		struct buffer room;
		u64 time;
	} queue[COUNTS_QUEUE_SIZE];
	size_t queued;
};

/* The lasting copy of a context, or NULL without memory. */
MUST_CHECK const struct stack_context *counts_context(struct counts *counts,
						      const struct stack_context *context);

/*
 * Room for the next stack, or NULL without memory. The caller fills in all from `period` on, but
 * for `depth`, and then calls counts_add().
 */
MUST_CHECK struct counted_stack *counts_prepare(struct counts *counts, u32 depth);
MUST_CHECK struct error *counts_add(struct counts *counts, u64 time);

MUST_CHECK struct error *counts_note_comms(struct counts *counts, struct thread_comms comms);

/* The profile takes over the memory of the part's stacks, and the part is left empty. */
MUST_CHECK struct error *counts_merge(struct counts *total, struct counts *part,
				      struct profile *profile);

void counts_deinit(struct counts *counts);
