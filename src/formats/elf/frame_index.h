/*
 * Finds the frame description entry (FDE) that covers an address in an ELF file. An index borrows
 * its file and is immutable, so any thread may search it. Damaged entries are left out.
 */
#pragma once

#include "base/cursor.h"
#include "formats/elf/elf_file.h"

enum frame_section {
	FRAME_SECTION_EH,    /* .eh_frame; PT_GNU_EH_FRAME also finds it without section headers */
	FRAME_SECTION_DEBUG, /* .debug_frame */
};

/* An FDE, with what its common information entry (CIE) says. */
struct fde {
	u64 start, end;
	struct bytes initial_instructions, instructions;
	u64 instructions_address;
	u64 code_alignment;
	s64 data_alignment;
	u64 return_column;
	u8 address_size, pointer_encoding;
	bool is_signal_frame;
	bool swap;
};

struct frame_index;

/* Fails only for want of memory: a file without the section gives an empty index. */
MUST_CHECK struct error *frame_index_create(struct elf_file *file, enum frame_section section,
					    struct frame_index **index);
void frame_index_destroy(struct frame_index *index);

/* False if no FDE covers the address. */
bool frame_index_find(const struct frame_index *index, u64 address, struct fde *fde);

/* Where the first FDE above `address` starts, or UINT64_MAX. */
u64 frame_index_next_start(const struct frame_index *index, u64 address);

/* An .eh_frame that is in no file, such as a JIT compiler's. */
struct loose_frames {
	struct bytes bytes;
	u64 address;
	enum arch arch;
	bool swap;
};

/* Searches from the start, without an index. */
bool loose_frames_find(const struct loose_frames *frames, u64 address, struct fde *fde);

/* Reads the operand of DW_CFA_set_loc from a cursor over fde->instructions. */
u64 fde_read_location(const struct fde *fde, struct cursor *cursor);
