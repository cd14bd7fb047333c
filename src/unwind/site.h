/* A place in code for which a rule is wanted, and what is known about the code around it. */
#pragma once

#include "formats/elf/frame_index.h"
#include "symbols/object.h"
#include "unwind/target.h"

struct site {
	const struct target *target;
	struct object *object;
	u64 offset;
	bool is_return; /* else the thread was interrupted before this instruction */
	u8 mode;	/* a return address's mode bits */

	/* NULL for generated code. */
	struct elf_file *file;
	const struct frame_index *eh_frame;
	u64 address;	       /* in the file */
	const struct fde *fde; /* one that covers the site, but may hold only at calls; else NULL */
};

/* Copies `size` bytes of code from `distance` bytes past the site. False if some are missing. */
static inline bool site_read(const struct site *site, s64 distance, void *code, size_t size)
{
	return object_read_code(site->object, site->offset + distance, code, size) == size;
}

/* Instructions of Arm and RISC-V are little-endian, whatever the order of data. */
bool site_read_u16(const struct site *site, s64 distance, u16 *instruction);
bool site_read_u32(const struct site *site, s64 distance, u32 *instruction);

/* The function that holds the site, and how far back it starts. NULL if no symbol says. */
const char *site_function(const struct site *site, u64 *distance);

/* Whether a JIT compiler made the code, so that it follows that compiler's conventions. */
bool site_is_generated(const struct site *site);

/* The section of PLT stubs that holds the site, or NULL. */
const struct elf_section *site_plt(const struct site *site);

/* Fills in a zeroed rule from the best source there is. Any thread may call. */
void site_compile_rule(struct site *site, struct rule *rule);
