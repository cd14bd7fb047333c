/* The letters of --itrace, parsed. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* The events that can be synthesized, in the order in which they join a recording. */
enum trace_event {
	TRACE_EVENT_L1D_MISS,
	TRACE_EVENT_L1D_ACCESS,
	TRACE_EVENT_LLC_MISS,
	TRACE_EVENT_LLC_ACCESS,
	TRACE_EVENT_TLB_MISS,
	TRACE_EVENT_TLB_ACCESS,
	TRACE_EVENT_BRANCHES,
	TRACE_EVENT_REMOTE_ACCESS,
	TRACE_EVENT_MEMORY,
	TRACE_EVENT_INSTRUCTIONS,
	TRACE_EVENT_TRANSACTIONS,
	/* These follow the order of enum trace_note. */
	TRACE_EVENT_PTWRITE,
	TRACE_EVENT_MWAIT,
	TRACE_EVENT_PWRE,
	TRACE_EVENT_EXSTOP,
	TRACE_EVENT_PWRX,
	TRACE_EVENT_CBR,
	TRACE_EVENT_PSB,
	TRACE_EVENT_COUNT,
};

#define TRACE_EVENTS(first, last) (BIT((last) + 1) - BIT(first))

#define MAX_TRACE_CALLCHAIN 1024
#define MAX_TRACE_BRANCHES 1024

enum period_unit {
	PERIOD_DEFAULT,
	PERIOD_INSTRUCTIONS,
	PERIOD_TICKS,
	PERIOD_NANOSECONDS,
};

struct itrace_request {
	u32 events; /* a bit for each enum trace_event */
	enum period_unit unit;
	u64 period;
	bool calls, returns; /* with either, other branches are left out */
	bool errors, no_overflow_errors, no_loss_errors;
	u32 callchain_size, branch_stack_size; /* 0 for none */
	u64 skip;
	unsigned int quick;
	bool ignore_timestamps, trust_timestamps;
};

MUST_CHECK struct error *request_parse(const char *letters, struct itrace_request *request);

/* Writes the letters that select any of these events, such as "b, c, r". */
void request_list_letters(u32 events, struct buffer *out);

static inline bool request_wants(const struct itrace_request *request, enum trace_event event)
{
	return request->events & BIT(event);
}
