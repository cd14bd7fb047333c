/*
 * The labels that few views ask for, such as a sample's slice of time or its data address. Each
 * makes more stacks distinct, so only the wanted ones are filled in, and the others stay zero.
 */
#pragma once

#include "base/common.h"

enum detail {
	DETAIL_NONE,
	DETAIL_TIME, /* the start of the sample's slice */
	DETAIL_SOCKET,
	DETAIL_CGROUP,
	DETAIL_PARALLELISM, /* how many threads were running, the sampled one included */
	DETAIL_CODE_ADDRESS,
	DETAIL_CODE_PAGE_SIZE,
	DETAIL_WEIGHT,
	DETAIL_INSTRUCTION_LATENCY,
	DETAIL_RETIRE_LATENCY,
	DETAIL_DATA_SOURCE,
	DETAIL_DATA_ADDRESS,
	DETAIL_DATA_OBJECT,
	DETAIL_CACHE_LINE,
	DETAIL_PHYSICAL_ADDRESS,
	DETAIL_DATA_PAGE_SIZE,
	DETAIL_BRANCH_HISTORY, /* which also changes the stack */
	DETAIL_COUNT,
};

/* It has no padding, and equal texts are equal pointers, so it can be compared byte by byte. */
struct profile_details {
	u64 numbers[DETAIL_COUNT];
	/* A cgroup's path, and the names of what is at the data address. NULL if not known. */
	const char *texts[DETAIL_COUNT];
	const struct branch_history *history; /* see branch_history.h */
};

struct detail_options {
	u64 wanted; /* a bit for each enum detail */
	u64 time_origin, time_quantum;
};
