/* The two instruction sets of 32-bit Arm, as far as they handle the stack. */
#pragma once

#include "unwind/simulation.h"

extern const struct instruction_set arm_instructions, thumb_instructions;

bool arm_is_call(u32 code);
/* For a 32-bit instruction, with its first half on top. */
bool thumb_is_wide_call(u32 code);
bool thumb_is_narrow_call(u16 code);
