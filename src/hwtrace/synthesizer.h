/*
 * Makes samples of steps. It sees the steps of all queues in their merged order, so a thread keeps
 * its calls and its last branches when it moves to another CPU. One thread at a time.
 */
#pragma once

#include "hwtrace/events.h"
#include "hwtrace/sample_queue.h"

struct traced_thread;

/* What it remembers about one queue. All zeros is the start. */
struct strand {
	struct stamp stamp;
	struct traced_thread *thread;
	u64 unsampled;	  /* instructions, or operations, since the last sample */
	u64 elapsed, due; /* for periods of time: an estimate of now, and the next sample's turn */
	struct {
		u64 ip;
		enum cpu_mode mode;
		u8 size;
		bool pending; /* there has been one since the last gap */
	} last_instruction;
};

struct synthesizer {
	const struct trace *trace;
	const struct trace_events *events;
	struct sample_queue samples;
	struct table threads;
	u32 branch_filter;
	u64 skipped;
	u64 gaps[GAP_LIMIT];
};

void synthesizer_init(struct synthesizer *synthesizer, const struct trace *trace,
		      const struct trace_events *events);
void synthesizer_deinit(struct synthesizer *synthesizer);

/*
 * Adds the step's samples to `samples`. Of a long run of instructions it takes only a part, and
 * leaves the rest in the step; `done` says whether nothing is left.
 */
MUST_CHECK struct error *synthesizer_step(struct synthesizer *synthesizer, struct strand *strand,
					  struct step *step, bool *done);

/* Warns of the gaps that it met. */
void synthesizer_report(const struct synthesizer *synthesizer);
