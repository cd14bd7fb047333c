/* Compiles DWARF call frame information into rules. */
#pragma once

#include "formats/elf/frame_index.h"
#include "unwind/arch.h"

/*
 * False if the FDE never takes a frame down again. Then it may hold only at calls, like those of
 * Clang before 15, or of assembly that opens and closes an FDE and says nothing.
 */
bool cfi_describes_epilogue(const struct unwind_arch *arch, const struct fde *fde);

/* Fills in the rule for an address that the FDE covers. It borrows the FDE's bytes. */
void cfi_compile(const struct unwind_arch *arch, const struct fde *fde, u64 address,
		 struct rule *rule);
