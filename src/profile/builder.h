/*
 * A profile while it grows. Any thread may describe locations and labels to the builder, which
 * gives equal ones the same number, and may then count stacks of those numbers (see counts.h).
 * A snapshot turns what has been counted so far into a profile.
 *
 * The builder borrows objects, names and files from the session, and copies them into each
 * snapshot. Its own numbers depend on the timing of the threads; those of a snapshot do not.
 */
#pragma once

#include "base/buffer.h"
#include "base/table.h"
#include "profile/counts.h"
#include "state/space.h"

/* For a bare name, set just the mode and one source frame. */
struct location_description {
	/* Its frames, mapping and object_address are left to the snapshot. */
	struct profile_location location;
	struct object *object;	 /* the one to show; NULL if there is none */
	struct mapping mapping;	 /* zero if there is none */
	bool differs_by_address; /* not just by its offset in the object */
	/* location.frame_count of them. Only the last can lack a function. */
	const struct source_frame *source;
	u64 sequence; /* the address and the mapping of the earliest description count */
};

/* It is compared byte by byte, so zero its padding; and field by field in labels_cache.h. */
struct labels_description {
	/* Its thread is left to the snapshot. Its trace comes from builder_keep_text(). */
	struct profile_labels labels;
	const char *comm; /* equal strings must be equal pointers */
	s32 pid, tid;
	bool comm_recorded;
};

/* The first and the last name that records gave a thread. */
struct thread_comms {
	struct timed_comm {
		const char *comm;
		u64 sequence;
	} first, last;
};

struct profile_builder {
	struct stack_counts counts;

	pthread_mutex_t lock; /* for the rest */
	struct interner location_keys, labels, texts;
	VECTOR(struct location_description) locations;
	struct table comms_by_tid;
	struct arena arena;
};

/* See struct stack_counts for the flags. */
MUST_CHECK struct error *builder_create(bool keeps_samples, bool live,
					struct profile_builder **builder);
void builder_destroy(struct profile_builder *builder);

/* `scratch` is the calling thread's own. */
MUST_CHECK struct error *builder_add_location(struct profile_builder *builder,
					      const struct location_description *description,
					      struct buffer *scratch, u32 *number);
MUST_CHECK struct error *builder_add_labels(struct profile_builder *builder,
					    const struct labels_description *description,
					    u32 *number);
MUST_CHECK struct error *builder_note_comm(struct profile_builder *builder, s32 tid,
					   struct timed_comm comm);

/* A copy that lives as long as the builder, or NULL without memory. */
MUST_CHECK const void *builder_keep(struct profile_builder *builder, const void *data, size_t size);
MUST_CHECK const char *builder_keep_text(struct profile_builder *builder, const char *text);

/*
 * Fills in all of an empty profile but its inputs and events. The counters wait meanwhile, and
 * go on afterwards.
 */
MUST_CHECK struct error *builder_snapshot(struct profile_builder *builder, unsigned int jobs,
					  struct profile *profile);

/* Scales what has been counted so far by a factor below 1; see counts_decay(). */
MUST_CHECK struct error *builder_decay(struct profile_builder *builder, double factor);
