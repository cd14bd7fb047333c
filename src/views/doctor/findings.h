/*
 * `doctor` says how far a recording can be trusted. diagnosis.c runs over its samples and counts,
 * with processes.c to tell their runtimes. This module makes a list of what is wrong, each with its
 * cause. The CLI adds what would mend each, with advice_for_findings(), and text.c or json.c print
 * it.
 */
#pragma once

#include "views/doctor/diagnosis.h"
#include "views/output_stream.h"

enum finding_topic {
	TOPIC_NAMES,
	TOPIC_STACKS,
	TOPIC_RECORDING,
	TOPIC_COUNT,
};

/* What the advice depends on. */
enum finding_kind {
	FINDING_WITHOUT_REMEDY,
	FINDING_UNNAMED,     /* `unnamed` says why */
	FINDING_INTERPRETER, /* its frames stand where the program's own should */
	FINDING_STACK_END,   /* `end` says why */
	FINDING_BROKEN_CHAIN,
	FINDING_UNDECIDED_CHAIN,
	FINDING_SKIPPED_CALLER,
	FINDING_KERNEL_LIMIT,
	FINDING_LOST,
	FINDING_LATE_MAPPING,
};

struct finding {
	enum finding_topic topic;
	const char *key; /* stable, for machine-readable output */
	const char *cause;
	u64 samples, frames;
	enum finding_kind kind;
	enum unknown_reason unnamed;
	enum stack_end end;
	u64 stack_size; /* for a copy that was too small: a larger one that is possible, or 0 */

	/* These may be NULL. */
	struct object *object;
	const char *build_id;
	const struct surveyed_process *process; /* one that it affects */
	const struct runtime *runtime;		/* of that process */
	const char *remedy, *command;
};

/* All zeros is empty. */
struct findings {
	const struct diagnosis *diagnosis;
	VECTOR(struct finding) list; /* by topic, and in each the worst first */
	u64 named_frames;
	struct arena arena;
	bool out_of_memory;
};

MUST_CHECK struct error *findings_gather(const struct diagnosis *diagnosis,
					 struct findings *findings);

/* For the ERROR_CORRUPT that diagnose() gave. */
MUST_CHECK struct error *findings_add_damage(struct findings *findings, const struct error *damage);

void findings_deinit(struct findings *findings);

/* The tally's reason, but for generated code whose memory looks like a missing file. */
enum unknown_reason unnamed_reason(const struct unnamed *unnamed);

void findings_print(const struct findings *findings, struct output_stream *stream);
void findings_print_json(const struct findings *findings, struct output_stream *stream);
