#include "hwtrace/mode.h"

void trace_context_enter(struct trace_context *context, enum exception_level level, u64 address)
{
	context->level = level;
	if (level == LEVEL_EL1) {
		context->in_guest = context->host_at_el2;
	} else if (level == LEVEL_EL2) {
		/* Only the host extensions give EL2 an upper half of the address space. */
		context->host_at_el2 |= address >= context->kernel_start;
		context->in_guest = false;
	}
}

enum cpu_mode trace_cpu_mode(const struct trace_context *context, u64 address)
{
	bool privileged;

	if (context->level == LEVEL_EL3 || (context->level == LEVEL_EL2 && !context->host_at_el2))
		return CPU_MODE_HYPERVISOR;
	if (context->level == LEVEL_UNKNOWN)
		privileged = address >= context->kernel_start;
	else
		privileged = context->level != LEVEL_EL0;
	if (context->in_guest)
		return privileged ? CPU_MODE_GUEST_KERNEL : CPU_MODE_GUEST_USER;
	return privileged ? CPU_MODE_KERNEL : CPU_MODE_USER;
}
