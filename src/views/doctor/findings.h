/* A diagnosis as a list of what is wrong, each with its cause and what would mend it. */
#pragma once

#include "views/doctor/diagnosis.h"
#include "views/output_stream.h"

enum finding_topic {
	TOPIC_NAMES,
	TOPIC_STACKS,
	TOPIC_RECORDING,
	TOPIC_COUNT,
};

struct finding {
	enum finding_topic topic;
	const char *key; /* stable, for machine-readable output */
	const char *cause;
	u64 samples, frames;
	enum unknown_reason unnamed;
	enum stack_end end;
	/* These may be NULL. */
	struct object *object;
	const char *build_id;
	const char *remedy, *command;
	u64 stack_size; /* for a copy that was too small: a size that would do */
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
void findings_deinit(struct findings *findings);

void findings_print(const struct findings *findings, struct output_stream *stream);
void findings_print_json(const struct findings *findings, struct output_stream *stream);
