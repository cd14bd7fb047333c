/* Makes up the records of the context switch event that the kernel did not write. */
#pragma once

#include "base/arch.h"
#include "formats/perfdata/compose.h"
#include "pipeline/clock.h"

/* All that the event's samples may hold. */
#define SWITCH_SAMPLE_FIELDS                                                                 \
	(SAMPLE_IDENTIFIER | SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME | SAMPLE_ID | SAMPLE_CPU | \
	 SAMPLE_PERIOD | SAMPLE_CALLCHAIN | SAMPLE_REGS_USER | SAMPLE_STACK_USER)

/* Where a thread will go on in user space. All zeros is not known. */
struct resting_place {
	u64 pc, sp;
};

/* Which registers that is, by the kernel's numbers. */
u64 resting_place_registers(enum arch kernel, struct resting_place place);

/* Its call chain and its stack copy are empty. */
void compose_switch_sample(struct composer *out, const struct event *event, struct sample_id id,
			   u64 period, enum arch kernel, struct resting_place place);

/* Says that a thread enters a state. `marks` are those of pipeline/switch_marks.h. */
void compose_switch(struct composer *out, const struct event *event, struct sample_id id,
		    enum thread_state state, u16 marks);
