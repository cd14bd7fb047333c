/*
 * Follows the code that an Intel PT trace ran, driven by its packets. libipt's own followers read
 * code only from files or else without a cache, and give up until the next PSB where code is
 * missing. This one resumes at the next address in the trace. One thread at a time.
 */
#pragma once

#include "hwtrace/intel/x86.h"

/* As deep as the hardware's, with which returns are compressed. */
#define PT_RETURN_STACK_SIZE 64

enum pt_walk_state {
	WALK_OFF,  /* nothing is being traced */
	WALK_LOST, /* something is, but we do not know where */
	WALK_ON,
};

struct pt_walk {
	struct flow *flow;
	struct x86_code code;
	bool quick; /* never reads code: each address in the trace is one instruction */
	bool returns_compressed;

	enum pt_walk_state state;
	u64 ip; /* the first instruction that is not among the steps yet */
	enum isa isa;
	bool in_transaction;
	/* These take effect with the next address. */
	enum isa next_isa;
	bool next_in_guest;

	/* Outcomes of branches that wait behind a deferred TIP; the oldest is highest. */
	u64 outcomes;
	u8 outcome_count;
	u64 returns[PT_RETURN_STACK_SIZE];
	u8 return_count, return_top;
};

/* 0 if it is not known. */
static inline u64 pt_walk_ip(const struct pt_walk *walk)
{
	return walk->state == WALK_ON ? walk->ip : 0;
}

void pt_walk_apply_modes(struct pt_walk *walk);

/* An address of 0 below means that the packet had none. */

/* TIP.PGE, and an address from which to go on after a gap. */
void pt_walk_begin(struct pt_walk *walk, u64 ip);
void pt_walk_resume(struct pt_walk *walk, u64 ip);

/* TNT, TIP and TIP.PGD. */
void pt_walk_outcomes(struct pt_walk *walk, u64 outcomes, u8 count);
void pt_walk_jump(struct pt_walk *walk, u64 to);
void pt_walk_end(struct pt_walk *walk, u64 to);

/* A FUP: everything before `ip` has run. */
void pt_walk_reach(struct pt_walk *walk, u64 ip);

/* The TIP or TIP.PGD after a FUP. */
void pt_walk_divert(struct pt_walk *walk, u64 from, u64 to, u32 flags);

void pt_walk_lose(struct pt_walk *walk);
