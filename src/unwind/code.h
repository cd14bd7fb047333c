/* An address for which a rule is wanted, and what is known about the code around it. */
#pragma once

#include "unwind/arch.h"
#include "unwind/code_map.h"

struct code_address {
	const struct unwind_arch *arch;
	struct binary binary;
	u64 offset;
	bool is_return; /* else the thread was interrupted before this instruction */
	u8 mode;	/* a return address's mode bits */

	/* Set while a rule is compiled. They stay zero for generated code. */
	struct elf_file *file;
	const struct frame_index *eh_frame;
	u64 address;	       /* in the file */
	const struct fde *fde; /* one that covers the address, but may hold only at calls */
};

/* False if nothing is mapped at the address. */
bool code_address_find(const struct code_map *map, const struct unwind_arch *arch, u64 address,
		       bool is_return, struct code_address *here);

static inline enum binary_kind code_binary_kind(const struct code_address *here)
{
	return here->binary.ops->kind(here->binary.handle);
}

/* Copies `size` bytes of code from `distance` bytes further on. False if some are missing. */
static inline bool code_read(const struct code_address *here, s64 distance, void *code, size_t size)
{
	return here->binary.ops->read_code(here->binary.handle, here->offset + distance, code,
					   size);
}

/* Instructions of Arm and RISC-V are little-endian, whatever the order of data. */
bool code_read_u16(const struct code_address *here, s64 distance, u16 *instruction);
bool code_read_u32(const struct code_address *here, s64 distance, u32 *instruction);

/* The function that holds the address, and how far back it starts. NULL if no symbol says. */
const char *code_function(const struct code_address *here, u64 *distance);

/* How far back the function starts, by its entry in .eh_frame. False if it has none. */
bool code_entry_distance(const struct code_address *here, u64 *distance);

/* Whether a JIT compiler made the code, so that it follows that compiler's conventions. */
bool code_is_generated(const struct code_address *here);

bool code_is_go(const struct code_address *here);

/* The section of PLT stubs that holds the address, or NULL. */
const struct elf_section *code_plt(const struct code_address *here);
