/*
 * The stage that unwinds while recording. Samples come to it with registers and a copy of the
 * stack, and leave it with a plain call chain, marked with the reason for its end.
 *
 *	records -> unwinding.c -> live session -> converter -> unwinding.c -> the next destination
 *	                |                           ^    ^
 *	                +-------> held stacks ------+    |
 *	                `-------> stack reader ----------'
 *
 *  - unwinding.c runs on the thread that drains the rings, and only copies. It puts each stack copy
 *    aside (held_stacks.h), and passes on what the converter has finished.
 *  - The live session (../live_session.h) is the pipeline that reads recordings. It sorts the
 *    records and follows the mappings, and runs the converter (converter.h) on its workers.
 *  - The converter unwinds through the files that the capture holds, and through generated code,
 *    which it reads from the process (live_code.h).
 *  - Amendments that take long go round the pipeline (late_hashes.h).
 *  - A stack can be deeper than any copy. The stack reader (stack_reader.h) reads the rest from the
 *    running thread, and join.h decides whether the two belong together.
 *
 * Nothing here makes the draining thread wait, but for the end of a part. If the converter falls
 * behind, less of each copy is kept, so the samples stay and their stacks get shorter.
 */
#pragma once

#include "events/destination.h"
#include "events/selection.h"
#include "symbols/options.h"

struct unwinding_options {
	const struct log *log;
	const struct selection *selection; /* those of its events that say so are unwound */
	const struct events *events;	   /* the same, as the records that come in have them */
	struct symbol_options symbols;	   /* where the files are */
	bool keeps_registers;
	bool misses_cpus;     /* threads may run where they are not sampled */
	size_t backlog_limit; /* the memory for stacks that wait; 0 for the default */
};

struct unwinding_stage;

/* Whether any event asks for this stage. */
bool selection_needs_unwinding(const struct selection *selection);

MUST_CHECK struct error *unwinding_stage_create(const struct unwinding_options *options,
						struct destination *next,
						struct unwinding_stage **stage);

/* Warns if stacks were shortened, or were cut since we may not read them. */
void unwinding_stage_destroy(struct unwinding_stage *stage);

struct destination *unwinding_stage_destination(struct unwinding_stage *stage);

/*
 * When the next pass over the rings is due, on the monotonic clock, so that stacks can be read soon
 * after their samples. The stage may be NULL.
 */
u64 unwinding_stage_deadline(const struct unwinding_stage *stage);

/* The events as the records that go out have them. */
const struct events *unwinding_stage_events(const struct unwinding_stage *stage);

/* The stack of a thread that stands still, as far as its caller has read it. */
struct stopped_stack {
	u64 known_registers; /* by the kernel's numbers; the sample's others are ignored */
	struct bytes bytes;  /* from the stack pointer on; of any size */
};

/*
 * Like a write of one sample that the caller made up for an event that is unwound. The sample has
 * registers and an empty stack copy, for which `stack` stands. It is never joined.
 */
MUST_CHECK struct error *unwinding_stage_write_stopped(struct unwinding_stage *stage,
						       struct bytes sample,
						       const struct stopped_stack *stack);
