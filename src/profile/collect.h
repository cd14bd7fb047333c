/* Makes a profile of a session's samples: at once, or with snapshots while the session runs. */
#pragma once

#include "pipeline/session.h"
#include "profile/details.h"
#include "profile/profile.h"

/* Gives the text of a tracepoint's payload. Each worker creates a state of its own. */
struct trace_writer {
	void *context;
	struct error *(*create)(void *context, struct resolver *resolver, void **state);
	void (*write)(void *state, const struct item *item, const struct sample *sample,
		      struct buffer *out);
	void (*destroy)(void *state);
};

/* All zeros counts each distinct address that was sampled, by event and thread. */
struct profile_options {
	bool call_chains;
	size_t max_frames; /* 0: no limit */
	/* One location for each named function and chain of inlined ones, without lines. Faster. */
	bool by_function;
	/* Unnamed locations differ by their address in the process, not just by their offset. */
	bool unnamed_by_address;
	bool per_cpu;
	const struct trace_writer *per_trace; /* may be NULL */
	struct detail_options details;
	bool by_weight; /* a sample's weight, or at least 1, counts as its period */
	/* Fills the table of samples, so memory grows with the recording. Not with `branches`. */
	bool time_index;
	/* Counts each entry of the branch stacks, with a period of 1, in place of the samples. */
	bool branches;
	/* A branch gets a third location, if it is known: where the one before it led. */
	bool block_starts;
	/* Other threads may take snapshots, and let the values decay, while the session runs. */
	bool live;
	/* What these reject is still counted, but marked as `excluded`. They may be NULL. */
	const struct filter *sample_filter, *location_filter;
};

/*
 * Runs the session into an empty profile, which the caller must deinit in any case. With
 * ERROR_CORRUPT it holds every intact sample, so show it before the error.
 */
MUST_CHECK struct error *profile_collect(struct session *session,
					 const struct profile_options *options,
					 struct profile *profile);

/* The same in steps. It borrows the session, and what the options point to. */
struct collector;

MUST_CHECK struct error *collector_create(struct session *session,
					  const struct profile_options *options,
					  struct collector **collector);
void collector_destroy(struct collector *collector);

MUST_CHECK struct error *collector_run(struct collector *collector);

/* Copies what has been counted so far into an empty profile. */
MUST_CHECK struct error *collector_snapshot(struct collector *collector, struct profile *profile);

/* Scales all values by a factor below 1, and forgets the stacks that have none left. */
MUST_CHECK struct error *collector_decay(struct collector *collector, double factor);
