/* Synthesized records, from when they are made until they are handed on. One thread at a time. */
#pragma once

#include "hwtrace/thread_stacks.h"

/* All zeros is empty. */
struct sample_queue {
	bool swap;
	VECTOR(struct record) records;
	size_t given;
	VECTOR(struct chunk *) spent; /* full, but with records not yet given */
	struct chunk *chunk;
	size_t chunk_used;
};

/* All that a synthesized sample can hold. Its event decides which of it is written. */
struct synthetic_sample {
	const struct event *event;
	const struct stamp *stamp;
	enum cpu_mode mode;
	u64 ip, addr, period;
	struct trace_detail detail;
	const call_stack *calls;
	u32 callchain_size;
	const struct branch_ring *branches;
	u32 branch_capacity;
	bool branches_predicted;
	const struct step *step; /* for the fields of a note or an operation */
};

MUST_CHECK struct error *sample_queue_add(struct sample_queue *queue,
					  const struct synthetic_sample *sample);

/* Adds a RECORD_AUXTRACE_ERROR. */
MUST_CHECK struct error *sample_queue_add_gap(struct sample_queue *queue, const struct stamp *stamp,
					      enum gap kind, u64 ip);

/* The oldest record, valid until more are added; false if there is none. */
bool sample_queue_take(struct sample_queue *queue, struct record *record);

void sample_queue_deinit(struct sample_queue *queue);
