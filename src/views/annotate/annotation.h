/* A function's listing, with what was counted at each instruction. One thread at a time. */
#pragma once

#include "views/annotate/annotate.h"

/* What the branch stacks say of one instruction. */
struct branch_counts {
	u64 taken, mispredicted; /* as a branch */
	u64 entered;		 /* as a branch's target */
	/*
	 * The oldest branch of a stack has no known past. So shares come from the stretches between
	 * two branches alone: how many ran this instruction, and how many began or ended with it.
	 */
	u64 passes, passes_entered, passes_taken;
};

struct annotation {
	struct annotator *annotator;
	struct event_set events;
	struct listing listing;
	/* Each instruction has a row with one count for each event. */
	struct count *self, *total;	 /* the second with what the instruction calls */
	struct count *sums, *total_sums; /* one row each, for the whole function */
	struct branch_counts *branches;	 /* by instruction; NULL if it has none */
};

/* For any function, hot or not. It needs annotation_deinit() even if it fails. */
MUST_CHECK struct error *annotation_init(struct annotation *annotation, struct annotator *annotator,
					 struct lister *lister, const struct code_range *range,
					 struct event_set events);
void annotation_deinit(struct annotation *annotation);

static inline const struct count *annotation_self(const struct annotation *annotation, u32 index)
{
	return &annotation->self[index * annotation->events.count];
}

/* An instruction's share of one event, and its greatest share of any. */
double annotation_percent(const struct annotation *annotation, u32 index, size_t column);
double annotation_heat(const struct annotation *annotation, u32 index);
