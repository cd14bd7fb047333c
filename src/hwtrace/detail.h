/* What samples made from a hardware trace hold beyond the fields of a recorded one. */
#pragma once

#include "formats/perfdata/sample.h"

/* What kind of branch a sample is. The numbers are perf's, which scripts rely on. */
enum trace_flag {
	TRACE_BRANCH = 1 << 0,
	TRACE_CALL = 1 << 1,
	TRACE_RETURN = 1 << 2,
	TRACE_CONDITIONAL = 1 << 3,
	TRACE_SYSCALL = 1 << 4,
	TRACE_ASYNC = 1 << 5,
	TRACE_INTERRUPT = 1 << 6,
	TRACE_TRANSACTION_ABORT = 1 << 7,
	TRACE_BEGIN = 1 << 8,
	TRACE_END = 1 << 9,
	TRACE_IN_TRANSACTION = 1 << 10,
	TRACE_VM_ENTRY = 1 << 11,
	TRACE_VM_EXIT = 1 << 12,
	TRACE_MISPREDICTED = 1 << 15,
	TRACE_NOT_TAKEN = 1 << 16,
};

#define TRACE_HARDWARE_INTERRUPT (TRACE_BRANCH | TRACE_CALL | TRACE_ASYNC | TRACE_INTERRUPT)

/* Follows the last field of each sample of a synthesized event. It is never written to a file. */
struct trace_detail {
	u32 flags;	     /* enum trace_flag */
	u16 depth;	     /* of calls, counting the frame that a branch enters or leaves */
	u8 addr_mode;	     /* the enum cpu_mode of `addr` */
	u8 instruction_size; /* of the instruction at `ip`; 0 if not known */
};

/* A recorded sample has no flags, and its `addr` is in its own mode. */
static inline struct trace_detail sample_trace_detail(const struct event *event,
						      const struct sample *sample)
{
	struct trace_detail detail = { .addr_mode = sample->mode };

	if (event->synthesized && sample->rest.size == sizeof(detail))
		memcpy(&detail, sample->rest.data, sizeof(detail));
	return detail;
}

/*
 * Intel PT's notes on the processor are events of this type, with one of the configs below. Their
 * raw data is little-endian, and its fields are given by bit position.
 */
#define EVENT_TRACE_NOTE (UINT32_C(1) << 31)

enum trace_note {
	NOTE_PTWRITE, /* u32 whether `ip` is exact, u64 payload */
	NOTE_MWAIT,   /* u32 0, u64 hints 0-7 and extensions 32-33 */
	NOTE_PWRE,    /* u32 0, u64 by hardware 7, sub-state 8-11 and state 12-15 */
	NOTE_EXSTOP,  /* u32 whether `ip` is exact */
	NOTE_PWRX,    /* u32 0, u64 deepest state 0-3, last state 4-7 and wake reason 8-11 */
	NOTE_CBR,     /* u32 ratio 0-7 and base ratio 16-23, u64 kHz */
	NOTE_PSB,     /* u32 0, u64 offset in the trace */
	NOTE_COUNT,
};
