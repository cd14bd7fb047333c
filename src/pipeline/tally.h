/* What a run met besides its results: the grounds for saying how far to trust them. */
#pragma once

#include "base/table.h"
#include "symbols/catalog.h"
#include "unwind/stack_end.h"

/* The samples and frames that one reason left unnamed in one object. */
struct unnamed {
	struct object *object; /* NULL for unmapped addresses */
	enum unknown_reason reason;
	u64 samples, frames;
	u64 last_sample; /* keeps a sample from counting twice */
};

/* What the recording holds, before any filter. */
struct census {
	u64 samples;
	u64 first_time, last_time; /* 0 if samples have no time */
	struct table by_comm;	   /* samples, by the address of the session's copy of the name */
	struct table_slot *last_comm;
};

/* In the order in which they are applied. */
enum filter_kind {
	FILTER_TIME,
	FILTER_CPU,
	FILTER_PID,
	FILTER_TID,
	FILTER_COMM,
	FILTER_DSO,
	FILTER_SYMBOL,
	FILTER_KIND_COUNT,
};

struct filter_outcome {
	const char *argument; /* NULL if no sample came to such a filter */
	bool passed_some, refused_some;
};

/* All zeros is empty. */
struct tally {
	struct census census;
	struct filter_outcome filters[FILTER_KIND_COUNT];

	u64 samples, frames;		/* those given to resolver_account() */
	VECTOR(struct unnamed) unnamed; /* after a run, worst first */
	struct table unnamed_index;
	struct table ambiguous; /* samples in folded functions, by the address of their object */
	u64 stack_ends[STACK_END_COUNT];
	u64 stack_wanted; /* the largest */
	u64 joined_stacks;
	u64 skipped_callers; /* frame pointer chains whose leaf has no frame; see stack_request */

	u64 lost_records, lost_samples;
	u64 unknown_records; /* of a type that we do not know */
	u64 orphan_samples;  /* whose ID belongs to no event */
	u64 late_changes;    /* state records that came after later samples had been named */
};

/* perf repeats the ring buffer's losses as lost samples when it exits. */
static inline u64 tally_lost(const struct tally *tally)
{
	return MAX(tally->lost_records, tally->lost_samples);
}

static inline void census_widen_times(struct census *census, u64 first, u64 last)
{
	/* Zero stands for no time, and wraps around. */
	if (unlikely(first - 1 < census->first_time - 1))
		census->first_time = first;
	census->last_time = MAX(census->last_time, last);
}

/* False when memory runs out. */
MUST_CHECK static inline bool census_add(struct census *census, const char *comm, u64 time)
{
	if (unlikely(!census->last_comm || census->last_comm->key != (uintptr_t)comm) &&
	    !(census->last_comm = table_insert(&census->by_comm, (uintptr_t)comm)))
		return false;
	census->last_comm->number++;
	census->samples++;
	census_widen_times(census, time, time);
	return true;
}

/* The filter that passed none of the samples that came to it, or FILTER_KIND_COUNT. */
enum filter_kind tally_empty_filter(const struct tally *tally);

/* NULL when memory runs out. */
MUST_CHECK struct unnamed *tally_unnamed(struct tally *tally, struct object *object,
					 enum unknown_reason reason);
/* False when memory runs out. */
MUST_CHECK bool tally_add_ambiguous(struct tally *tally, struct object *object, u64 samples);
MUST_CHECK struct error *tally_merge(struct tally *total, const struct tally *part);
void tally_sort(struct tally *tally);
/* One warning for each kind of record that is missing, late or was skipped. */
void tally_report_losses(const struct tally *tally, const struct log *log);
void tally_deinit(struct tally *tally);
