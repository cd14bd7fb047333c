/* What a decoder makes of its bytes, in a form that all kinds of trace share. */
#pragma once

#include "hwtrace/detail.h"
#include "hwtrace/history.h"

/* Instructions of mixed sizes come at most this many at a time, with four bits for each size. */
#define MAX_MIXED_INSTRUCTIONS 16
#define INSTRUCTION_SIZE_BITS 4

/* Instructions that ran one after the other. */
struct instructions {
	u64 start;
	u64 sizes; /* the first in the lowest bits; 0 where a size is not known */
	u32 count;
	u8 fixed_size; /* if not 0, in place of `sizes` */
};

static inline u8 instruction_size(const struct instructions *run, u32 index)
{
	return run->fixed_size ?:
				 run->sizes >> index * INSTRUCTION_SIZE_BITS &
			       (BIT(INSTRUCTION_SIZE_BITS) - 1);
}

static inline u64 instruction_address(const struct instructions *run, u32 index)
{
	u64 address = run->start + (u64)index * run->fixed_size;

	for (u32 i = 0; !run->fixed_size && i < index; i++)
		address += instruction_size(run, i);
	return address;
}

/* When, where and for whom the steps after it happen. */
struct stamp {
	u64 order;  /* among the queues */
	u64 moment; /* among the records */
	u64 time;
	struct thread_id thread;
	u32 cpu;
};

/* The numbers are the codes of perf's error records. */
enum gap {
	GAP_BAD_PACKET = 3,
	GAP_NO_CODE = 5,
	GAP_MISMATCH = 6,
	GAP_OVERFLOW = 7,
	GAP_DATA_LOST = 8,
	GAP_ENDLESS_LOOP = 10,
	GAP_LIMIT,
};

/* One operation that the hardware sampled. */
struct operation {
	u64 ip, target, previous_target;
	u64 data_address, physical_address, data_source;
	u32 events; /* a bit for each enum trace_event */
	u16 latency;
	u8 branch_type;
};

enum step_kind {
	STEP_STAMP,
	STEP_CODE, /* any number of instructions, and then a branch if `flags` has TRACE_BRANCH */
	STEP_GAP,
	STEP_NOTE,
	STEP_OPERATION,
	STEP_END, /* of the queue */
};

struct step {
	u8 kind;
	u8 mode, to_mode; /* enum cpu_mode */
	u8 branch_size;	  /* how far after `from` a call returns */
	u32 flags;	  /* enum trace_flag; TRACE_CONDITIONAL alone marks a branch not taken */
	union {
		struct stamp stamp;
		struct {
			struct instructions instructions;
			u64 from, to; /* 0 where the trace begins or ends */
		};
		struct {
			enum gap kind;
			u64 ip;
		} gap;
		struct {
			u32 event; /* enum trace_event */
			u32 word;  /* this and `value`: see enum trace_note */
			u64 value, ip;
		} note;
		struct operation operation;
	};
};

typedef VECTOR(struct step) steps;
