/* The stages between the rings and the output, of which the options choose some; see recorder.h. */
#pragma once

#include "tools/record/capture_stage.h"
#include "tools/record/lanes.h"
#include "tools/record/options.h"
#include "tools/record/unwinding/unwinding.h"
#include "tools/record/waiting/off_cpu.h"
#include "tools/record/waiting/thinning.h"
#include "tools/record/waiting/watcher.h"

/* What a chain is built on. All is borrowed. */
struct chain_parts {
	const struct record_options *options;
	struct selection *selection;
	const struct target *target;
	const struct events *events;	 /* as the sampler gives them */
	struct selected_event *switches; /* NULL unless waits are recorded */
	struct lanes *lanes;		 /* NULL unless threads empty the rings */
	bool has_trace;
	struct destination *output;
};

/* All zeros is safe to deinit. It must not move once built. */
struct record_chain {
	struct destination *destination; /* the first stage */
	const struct events *written;	 /* as the output gets them */

	struct capture_stage capture_stage;
	struct jit_ledger jit_ledger;	   /* if the options list the processes */
	struct held_files *held;	   /* by the capture, for unwinding or a consumer */
	struct wait_watcher *watcher;	   /* NULL unless waits are recorded */
	struct unwinding_stage *unwinding; /* NULL unless an event asks for it */
	struct coverage_stage coverage;
	struct thinning_stage thinning;
	struct off_cpu_stage off_cpu;
};

MUST_CHECK struct error *record_chain_build(struct record_chain *chain,
					    const struct chain_parts *parts);

/* Ends the stages' threads, and waits until the files are saved. Held files and ledger stay. */
void record_chain_finish(struct record_chain *chain);
void record_chain_deinit(struct record_chain *chain);
