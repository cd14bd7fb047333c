/*
 * A recording boiled down to its distinct stacks, from which reports, graphs and exports are made.
 *
 * Stacks are in the order of their first samples, and frames and threads in the order in which
 * those stacks mention them, so nothing depends on the number of workers. Equal strings of one
 * profile are equal pointers. It borrows objects and events from its session, and is immutable.
 */
#pragma once

#include "pipeline/session.h"

/* All zeros counts each distinct address that was sampled, by event and thread. */
struct profile_options {
	bool call_chains;
	size_t max_frames; /* 0: no limit */
	/* One frame for each named function and chain of inlined ones, without lines. Faster. */
	bool by_function;
	/* Unnamed frames differ by their address in the process, not just by their offset. */
	bool unnamed_by_address;
	bool per_cpu;
	bool per_trace; /* the text of a tracepoint's payload tells stacks apart */
	/* Also lists each sample, so memory grows with the recording. Not with `branches`. */
	bool timeline;
	/* Counts each entry of the branch stacks, with a period of 1, in place of the samples. */
	bool branches;
	/* What these reject is still counted, but marked as `excluded`. They may be NULL. */
	const struct filter *sample_filter, *frame_filter;
};

struct profile_frame {
	struct object *object;	 /* NULL if the address is not mapped */
	const char *object_name; /* see object_short_name(); NULL without an object */
	u64 offset;		 /* in the mapped object; with `by_function`, of the function */
	enum cpu_mode mode;
	bool excluded;

	const char *name; /* of the physical function; NULL if it has none, for `reason` */
	enum unknown_reason reason;
	u64 symbol_offset, symbol_size;
	/*
	 * At least one, innermost first. The last has `name` for its function, and the others were
	 * inlined into it. Files and lines are there if the session's options ask for them.
	 */
	const struct source_frame *source;
	u32 source_count;

	/* Where the first sample found it. The mapping is zero if there is none. */
	u64 address;
	struct mapping mapping;
};

/* A thread under one of its names. */
struct profile_thread {
	s32 pid, tid;
	const char *comm;
	const char *settled_comm; /* the same; but before it had a name, the first that it got */
	/* The names that the thread, and its process, had last. The second may be NULL. */
	const char *last_comm, *process_comm;
};

/* As in struct branch. The last three are known only for a branch that has a type. */
struct profile_branch {
	u16 cycles;
	u8 type, new_type;
	bool mispredicted, predicted, in_transaction, aborted;
	bool forward, crosses_4k, crosses_2m;
	bool ends_sample; /* the last of its stack, so that samples can be counted too */
};

struct profile_stack {
	const struct event *event;
	u32 thread;
	u32 cpu; /* UINT32_MAX unless recorded, and asked for */
	/* The sampled address, with which a call chain usually begins; a branch's target. */
	u32 leaf;
	/* Leaf first and never empty: without a call chain, just `leaf`; a branch's two ends. */
	const u32 *frames;
	u32 frame_count;
	bool has_call_chain, excluded;
	struct profile_branch branch;
	const char *trace; /* NULL unless there is one, and it was asked for */

	u64 samples, period;
	u64 first_sequence; /* ascends */
};

/* One sample. */
struct profile_moment {
	u64 sequence, time, period;
	u32 stack;
};

typedef VECTOR(struct profile_moment) profile_timeline;

struct profile {
	VECTOR(struct profile_frame) frames;
	VECTOR(struct profile_thread) threads;
	VECTOR(struct profile_stack) stacks;
	profile_timeline timeline;

	struct interner strings;
	struct arena arena;
	VECTOR(struct arena) stack_arenas; /* the workers' */
};

/*
 * Runs the session into a zeroed profile, which the caller must deinit in any case. With
 * ERROR_CORRUPT it holds every intact sample, so show it before the error.
 */
MUST_CHECK struct error *profile_collect(struct session *session,
					 const struct profile_options *options,
					 struct profile *profile);
void profile_deinit(struct profile *profile);
