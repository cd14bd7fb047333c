/*
 * The exception tables of 32-bit Arm, .ARM.exidx and .ARM.extab. Unlike DWARF they hold only where
 * a function makes a call, and not in its prologue or epilogue.
 */
#pragma once

#include "unwind/simulation.h"

/* Finishes a simulation whose position is the return address of a call. */
bool exidx_finish(const struct code_address *here, const struct simulation *state,
		  struct rule *rule);
