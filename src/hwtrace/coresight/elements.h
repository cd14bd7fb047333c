/* Makes steps of the elements that OpenCSD finds in one unit's trace. One thread at a time. */
#pragma once

#include "hwtrace/coresight/units.h"
#include "hwtrace/flow.h"

struct etm_elements {
	struct flow *flow;
	const struct etm_unit *unit;
	enum exception_level level;

	bool running; /* there have been instructions since the last gap */
	u64 next_address;
	ocsd_isa isa;
	/* From the last instruction; its `flags` are 0 unless it branched to where we go next. */
	struct flow_branch exit;
};

void etm_take_element(struct etm_elements *etm, const ocsd_generic_trace_elem *element);

/* The mode of code that the decoder is about to read. */
enum cpu_mode etm_mode(struct etm_elements *etm, u64 address);

/* What comes next, if anything, does not follow from what came before. */
void etm_break(struct etm_elements *etm);
