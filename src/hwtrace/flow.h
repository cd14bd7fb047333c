/*
 * What a decoder works with: it tells the flow what the trace says about time, threads and the
 * processor's state, reads code through it, and adds steps to it. One thread at a time.
 */
#pragma once

#include "hwtrace/mode.h"
#include "hwtrace/step.h"
#include "hwtrace/trace.h"

struct flow {
	const struct trace *trace;
	const struct trace_queue *queue;
	const struct fragment *fragment;
	u64 position; /* in the buffer's stream, of the bytes that the decoder was given */
	struct trace_context context;
	bool failed; /* memory ran out */

	steps steps;
	size_t step_limit;
	struct step spare; /* takes what is empty, or finds no memory */
	bool in_gap;

	struct stamp stamp;
	bool moved;	     /* `stamp` is not among the steps yet */
	bool dated;	     /* a timestamp has come since the last break */
	size_t undated_from; /* the first step that waits for one; SIZE_MAX if none does */
	u64 now;	     /* the moment for which code is read */
	u64 not_before;	     /* `now` is known to be this late, whatever timestamps say */
	bool thread_traced;  /* the trace names its threads itself */
	struct turn turn;
	struct era user, kernel;
	struct code_line *code;
};

MUST_CHECK struct error *flow_init(struct flow *flow, const struct trace *trace,
				   const struct trace_queue *queue, size_t step_limit);
void flow_deinit(struct flow *flow);
void flow_begin(struct flow *flow, const struct fragment *fragment, bool after_break);

/* Hands over the steps so far, in exchange for an empty vector. */
void flow_take_steps(struct flow *flow, steps *taken);

/* Says that the steps so far are enough for now. */
bool flow_full(const struct flow *flow);

/* A reading of the trace's clock. */
void flow_timestamp(struct flow *flow, u64 ticks);

/* For a trace whose timestamps come late: the steps up to the next one take its time. */
void flow_await_timestamp(struct flow *flow);

/* A thread ID found in the trace. */
void flow_thread(struct flow *flow, s32 tid);

/* Tracing starts or user code resumes, so a context switch that was under way is over. */
void flow_arrive(struct flow *flow);

static inline enum cpu_mode flow_mode(const struct flow *flow, u64 address)
{
	return trace_cpu_mode(&flow->context, address);
}

/* Code cannot change while this stays the same. May be NULL. */
static inline const struct scene *flow_scene(const struct flow *flow, enum cpu_mode mode)
{
	return mode == CPU_MODE_USER ? flow->user.scene : flow->kernel.scene;
}

/* Returns how many bytes it got. */
size_t flow_read_code(struct flow *flow, enum cpu_mode mode, u64 address, void *code, size_t size);

/* A new step with all else zero. It stays valid until the next call on the flow. */
struct step *flow_step(struct flow *flow, enum step_kind kind, enum cpu_mode mode);

struct flow_branch {
	u32 flags; /* TRACE_BRANCH is implied */
	u8 size;
	u64 from, to;
	enum cpu_mode from_mode, to_mode; /* not needed for an address of 0 */
};

struct step *flow_instructions(struct flow *flow, enum cpu_mode mode,
			       struct instructions instructions);
void flow_branch(struct flow *flow, struct flow_branch branch);

/* Only the first of several gaps in a row counts. */
void flow_gap(struct flow *flow, enum gap kind, u64 ip);
