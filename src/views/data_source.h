/* The kernel's word on where a memory access was served from, in perf's wording. */
#pragma once

#include "base/buffer.h"

enum data_source_part {
	SOURCE_OPERATION,
	SOURCE_LEVEL,
	SOURCE_SNOOP,
	SOURCE_TLB,
	SOURCE_LOCK,
	SOURCE_BLOCKED,
	SOURCE_PART_COUNT,
};

void data_source_print(struct buffer *out, u64 bits, enum data_source_part part);

/* Made of just the bits that decide how the part is printed. */
u32 data_source_code(u64 bits, enum data_source_part part);
