/*
 * The CPU mode of a traced address. Every decoder asks here: for instruction samples, for each end
 * of a branch, and before it reads code.
 */
#pragma once

#include "formats/perfdata/format.h"

/* Arm's exception levels. Intel's traces do not tell the privilege, so there the address does. */
enum exception_level {
	LEVEL_UNKNOWN = -1,
	LEVEL_EL0,
	LEVEL_EL1,
	LEVEL_EL2,
	LEVEL_EL3,
};

/* What a trace has told of the processor's state. */
struct trace_context {
	u64 kernel_start; /* the lowest address that can be the kernel's */
	enum exception_level level;
	bool host_at_el2; /* with Arm's host extensions, which leave EL1 to guests */
	bool in_guest;
};

/* Follows an Arm processor to code at `address`. EL0 belongs to the kernel that entered it. */
void trace_context_enter(struct trace_context *context, enum exception_level level, u64 address);

enum cpu_mode trace_cpu_mode(const struct trace_context *context, u64 address);

static inline bool mode_is_guest(enum cpu_mode mode)
{
	return mode == CPU_MODE_GUEST_KERNEL || mode == CPU_MODE_GUEST_USER;
}

static inline bool mode_is_user(enum cpu_mode mode)
{
	return mode == CPU_MODE_USER || mode == CPU_MODE_GUEST_USER;
}
