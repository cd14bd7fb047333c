/*
 * Names for the stubs through which code calls other objects and indirect functions. Linkers lay
 * them out in many ways, so each stub is decoded to the slot that it jumps through, and named by
 * that slot's relocation.
 */
#pragma once

#include "base/arena.h"
#include "formats/elf/elf_file.h"
#include "symbols/symbol_table.h"

/*
 * Adds the stubs of `file` to an unfinished table, whose suffix it sets. `symbols` names the
 * indirect functions, and made-up names go into `arena`. False when memory runs out.
 */
MUST_CHECK bool plt_add_stubs(struct elf_file *file, const struct symbol_table *symbols,
			      struct arena *arena, struct symbol_table *stubs);

/* How one architecture's stubs look. */
struct plt_format {
	u16 machine;
	u8 alignment, largest_size;
	u32 indirect_relocation;
	/*
	 * Consumes the instructions of a stub at `address`, if one starts there. On i386 the slot
	 * may be relative to `got`.
	 */
	bool (*decode)(struct cursor *code, u64 address, u64 got, u64 *slot);
};

/* NULL if we do not know the machine's stubs. */
const struct plt_format *plt_format_of(u16 machine);
