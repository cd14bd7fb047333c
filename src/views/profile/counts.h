/* How often each distinct stack came. Every worker has its own, and they are merged at the end. */
#pragma once

#include "views/profile/frames.h"

/* Compared as bytes, so zero its padding. The numbers of the frames follow it. */
struct stack_key {
	const struct event *event;
	const char *comm, *trace;
	s32 pid, tid;
	u32 cpu, leaf;
	struct profile_branch branch;
	bool excluded;
};

struct stack_count {
	u64 samples, period;
	u64 first_sequence;
	u32 first_branch; /* orders the stacks that one sample gave */
};

struct sighted_comm {
	const char *comm;
	s32 tid;
	u64 sequence;
};

/* All zeros is empty. */
struct counts {
	struct interner keys;
	VECTOR(struct stack_count) stacks;
	struct table comm_by_tid;
	VECTOR(struct sighted_comm) last_comms;
	VECTOR(struct profile_moment) timeline;
};

MUST_CHECK struct error *counts_add(struct counts *counts, struct bytes key,
				    struct stack_count count);
MUST_CHECK struct error *counts_note_comm(struct counts *counts, struct sighted_comm comm);

/* For a stack that has been added. */
MUST_CHECK struct error *counts_note_moment(struct counts *counts, struct bytes key,
					    struct profile_moment moment);

/* Leaves `part` empty. */
MUST_CHECK struct error *counts_merge(struct counts *total, struct counts *part);

/* Fills in the set's profile, in its lasting order. */
MUST_CHECK struct error *counts_publish(const struct counts *counts, const struct frame_set *set);

void counts_deinit(struct counts *counts);
