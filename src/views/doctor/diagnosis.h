/* How far a recording's stacks can be trusted. What lacks names is in the session's tally. */
#pragma once

#include "pipeline/session.h"
#include "views/doctor/processes.h"

/* The largest that the kernel allows. */
#define LARGEST_STACK_COPY 65528
/* kernel.perf_event_max_stack, unless it was changed. */
#define USUAL_KERNEL_LIMIT 127U

/* Frame pointer chains that break off in one object. */
struct broken_chains {
	struct object *object; /* NULL if not even their first user frame is mapped */
	u64 stacks;
};

struct stack_quality {
	u64 all, complete;
	bool by_recorder; /* they were unwound while recording */
	u64 undecided;	  /* they end in code without names, which may well be the thread's start */
	u64 at_kernel_limit;
	u64 kernel_limit, asked_depth; /* of those: the longest, and the most that an attr asked */
	u64 copy_size,
		copy_needed; /* of the samples whose copy was too small: the largest of each */
};

/* All zeros is empty. */
struct diagnosis {
	const struct session *session;
	struct stack_quality stacks;
	VECTOR(struct broken_chains) broken; /* worst first */
	struct process_survey processes;
};

/* Runs the session. With ERROR_CORRUPT, the diagnosis covers every intact sample. */
MUST_CHECK struct error *diagnose(struct session *session, struct diagnosis *diagnosis);
void diagnosis_deinit(struct diagnosis *diagnosis);
