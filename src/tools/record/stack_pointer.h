/* Where a sample's copy of the stack begins. */
#pragma once

#include "formats/perfdata/register_names.h"
#include "formats/perfdata/sample.h"

/* 0 if the sample does not say. */
static inline u64 user_stack_pointer(enum arch kernel, const struct registers *registers)
{
	enum arch arch = registers->abi == REGISTERS_32BIT ? arch_compat(kernel) : kernel;
	u64 sp = 0;

	registers_get(registers, register_stack_pointer(arch), &sp);
	return sp;
}
