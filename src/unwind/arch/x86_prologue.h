/* Reads how a function of x86 code sets up its frame. */
#pragma once

#include "unwind/code.h"

/* See unwind_arch.frame_size. */
bool x86_frame_size(const struct code_address *here, u64 entry_distance, u64 *size);
