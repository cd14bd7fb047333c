/* An event's attributes in host order, whatever their size and byte order in the file. */
#pragma once

#include "base/cursor.h"
#include "formats/perfdata/format.h"

#define ATTR_SIZE_SMALLEST 64

/* Laid out as the kernel's struct perf_event_attr; fields that a file lacks are zero. */
struct attr {
	u32 type;
	u32 size; /* as in the file, which may be more or less than this struct */
	u64 config;
	u64 sample_period; /* a frequency with ATTR_FREQ */
	u64 sample_type;
	u64 read_format;
	u64 flags; /* ATTR_* */
	u32 wakeup_events;
	u32 bp_type;
	u64 config1;
	u64 config2;
	u64 branch_sample_type;
	u64 sample_regs_user;
	u32 sample_stack_user;
	s32 clockid;
	u64 sample_regs_intr;
	u32 aux_watermark;
	u16 sample_max_stack;
	u16 reserved;
	u32 aux_sample_size;
	u32 aux_action;
	u64 sig_data;
	u64 config3;
	u64 config4;
};

/* Reads all of `bytes` as one attr. */
void attr_decode(struct bytes bytes, bool swap, struct attr *attr);

/* Writes the first `size` bytes, zeros beyond the struct. Without `swap`, what the kernel takes. */
void attr_encode(const struct attr *attr, bool swap, void *bytes, size_t size);

/* The smallest published size that holds every field in use. */
u32 attr_smallest_size(const struct attr *attr);
/* The same for one as it was stored, whatever its byte order. */
size_t raw_attr_needed_size(struct bytes raw_attr);

static inline bool attr_counts_cpu_time(const struct attr *attr)
{
	return attr->type == EVENT_SOFTWARE && attr->config <= SOFTWARE_TASK_CLOCK;
}
