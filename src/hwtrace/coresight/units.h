/* The trace units of a CoreSight recording, and which of its bytes each of them wrote. */
#pragma once

#include "hwtrace/coresight/opencsd.h"
#include "hwtrace/trace.h"

#define FRAME_SIZE 16

enum etm_kind {
	ETM_V3, /* and PTM */
	ETM_V4,
	ETM_ETE,
};

/* Which of the two context registers holds the ID of the running thread. */
enum thread_register {
	THREAD_NOT_TRACED,
	THREAD_IN_CONTEXT_ID,
	THREAD_IN_VMID, /* the kernel runs at EL2 */
};

union etm_configuration {
	ocsd_etmv3_cfg v3;
	ocsd_etmv4_cfg v4;
};

struct etm_unit {
	u32 cpu;
	u8 trace_id; /* that marks its bytes in frames; 0 if it has none */
	u32 sink;    /* IDs are distinct only among units with the same one */
	enum etm_kind kind;
	enum thread_register thread_register;
	const char *protocol;
	union etm_configuration configuration;
};

struct etm_settings {
	struct opencsd library;
	VECTOR(struct etm_unit) units;
};

/* For struct hwtrace_format. */
MUST_CHECK struct error *etm_open(struct trace *trace, struct cursor metadata);
void etm_close(void *settings);
MUST_CHECK struct error *etm_plan(struct trace *trace);
