/*
 * Where the pipeline meets the unwinder. samples.c turns a sample into the registers and the stack
 * that the unwinder takes, and binaries.c turns a scene into its map of the code.
 *
 * `kernel` is the architecture of the recorded kernel. If that is unknown, each sample's registers
 * tell.
 */
#pragma once

#include "formats/perfdata/sample.h"
#include "state/scene.h"
#include "unwind/unwind.h"

/* Borrows the sample and the scene. False without user registers of an architecture we unwind. */
bool sample_snapshot(enum arch kernel, const struct scene *scene, const struct sample *sample,
		     struct thread_snapshot *thread);

/* For a sample with user registers and a stack copy. */
MUST_CHECK struct error *sample_unwind(struct unwinder *unwinder, enum arch kernel,
				       const struct scene *scene, const struct sample *sample,
				       size_t max_frames, struct unwound_stack *stack);

/*
 * The caller that the frame pointer chain of an arm64 leaf lacks, from the sampled link register.
 */
bool sample_leaf_caller(struct unwinder *unwinder, enum arch kernel, const struct scene *scene,
			const struct sample *sample, u64 leaf, u64 *caller);

/* For a record that is to be unwound soon. */
void sample_prefetch_rule(struct unwinder *unwinder, const struct scene *scene,
			  const struct record *record);
