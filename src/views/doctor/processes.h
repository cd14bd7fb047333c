/*
 * Which runtime each process runs, by the files that it maps and the functions in its stacks. Each
 * worker surveys its own samples, and the merged result does not depend on who saw which.
 */
#pragma once

#include "base/table.h"
#include "pipeline/resolver.h"
#include "tools/runtimes/runtimes.h"

struct surveyed_process {
	s32 pid;
	u32 runtimes; /* a bit for each runtime_id: one may start, or embed, another */
	unsigned int interpreter_version;
	u64 samples;
	u64 interpreter_samples;
	bool has_generated_names; /* a perf map or a jitdump named some frame */
};

/* All zeros is empty. */
struct process_survey {
	VECTOR(struct surveyed_process) list;
	struct table by_pid;	/* an index in the list, from 1 */
	struct table by_object; /* the lowest pid whose stacks have it, plus 1 */
	VECTOR(u8) marks;	/* a worker's, by the location's index */
};

MUST_CHECK struct error *survey_note_mapping(struct process_survey *survey, s32 pid,
					     const char *path);
/* For a mapped location in user mode. A sample has the union of its locations' traits. */
MUST_CHECK struct error *survey_note_location(struct process_survey *survey, s32 pid,
					      const struct location *location, u8 *traits);
MUST_CHECK struct error *survey_note_sample(struct process_survey *survey, s32 pid, u8 traits);
MUST_CHECK struct error *survey_merge(struct process_survey *total,
				      const struct process_survey *part);
void survey_deinit(struct process_survey *survey);

/* A process that ran code of `object`; for NULL, the one with the most samples. NULL if none. */
const struct surveyed_process *survey_find(const struct process_survey *survey,
					   const struct object *object);

/* The first that it runs, in the order of the table; NULL if none, or if `process` is. */
const struct runtime *surveyed_runtime(const struct surveyed_process *process);
