/*
 * A profile, cut into the functions that its stacks touch. It is an index and holds no counts of
 * its own: each hit leads back to a stack. Code without a symbol is cut by its unwind entries. One
 * thread builds it, and then any may read.
 */
#pragma once

#include "profile/profile.h"
#include "views/annotate/listing.h"

struct count {
	u64 samples, period;
};

static inline void count_add(struct count *sum, struct count more)
{
	sum->samples += more.samples;
	sum->period += more.period;
}

/*
 * With recursion a stack passes one place many times. `last_stack` is 0 at first, and stacks
 * ascend.
 */
static inline void add_once(struct count *sum, struct count more, u32 stack, u32 *last_stack)
{
	if (*last_stack != stack + 1)
		count_add(sum, more);
	*last_stack = stack + 1;
}

/* Events that are shown side by side, by their numbers in the profile. */
struct event_set {
	const u32 *events;
	size_t count;
	bool is_group; /* shown side by side, even if only one of them is left */
};

enum hit_kind {
	HIT_SAMPLE,
	HIT_CALL, /* the stack passes through here */
	/* The rest belong to the profile of branches. */
	HIT_BRANCH_FROM,
	HIT_BRANCH_TO,
	/* The first and the last instruction of a stretch that ran without a taken branch. */
	HIT_BLOCK_START,
	HIT_BLOCK_END,
};

struct code_hit {
	u32 stack;
	u32 offset : 29; /* in the function; for a call, of some byte of its instruction */
	u32 kind : 3;
};

struct hot_function {
	struct code_range range;
	const struct profile_mapping *mapping;
	VECTOR(struct code_hit) hits; /* those of each profile by ascending stack */
};

struct hot_functions {
	/* Set by the caller; the rest begins as zeros. */
	const struct profile *profile;
	const struct profile *branches; /* may be NULL; see profile_options.block_starts */
	bool (*covers)(const void *context, u32 stack); /* of `profile`; NULL for all stacks */
	const void *context;

	VECTOR(struct hot_function) list; /* in the order of their first stacks */
	struct count *event_counts;	  /* by event */
	struct interner keys;		  /* numbered as the list */
	struct table by_run_address;	  /* see struct lister */
	u32 *by_location;		  /* of `profile`: a place in the list, or PROFILE_NONE */
	struct arena arena;
};

MUST_CHECK struct error *hot_functions_build(struct hot_functions *functions);
void hot_functions_deinit(struct hot_functions *functions);

/* The function that starts at this offset, or NULL if no stack touches it. */
const struct hot_function *hot_functions_find(const struct hot_functions *functions,
					      const struct object *object, u64 offset);

/* The function that holds a location of the profile, or NULL. */
const struct hot_function *hot_functions_at(const struct hot_functions *functions, u32 location);

/* The place of the hit's event in the set, or -1. */
int hit_column(const struct hot_functions *functions, struct code_hit hit, struct event_set events);
struct count hit_count(const struct hot_functions *functions, struct code_hit hit);

/* A function, with the samples that fell into it. */
struct ranked_function {
	const struct hot_function *function;
	struct count count;
};

typedef VECTOR(struct ranked_function) ranked_functions;

/* All functions that these events touch, by falling period. */
MUST_CHECK struct error *hot_functions_rank(const struct hot_functions *functions,
					    struct event_set events, ranked_functions *ranked);
