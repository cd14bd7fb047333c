/* Compiles DWARF call frame information into rules. */
#pragma once

#include "symbols/elf/frame_index.h"
#include "unwind/target.h"

/* Fills in the rule for an address that the FDE covers. It borrows the FDE's bytes. */
void cfi_compile(const struct target *target, const struct fde *fde, u64 address,
		 struct rule *rule);
