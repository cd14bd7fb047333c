/*
 * What the unwinder asks about the code of a process. The caller answers, so the unwinder need not
 * know how mappings are kept or where files are found.
 *
 * A binary is anything that code is mapped from. It has its own offsets, which for a file are the
 * positions in it, so what is learnt about a binary serves every process that maps it.
 */
#pragma once

#include "formats/elf/frame_index.h"

enum binary_kind {
	BINARY_FILE,
	BINARY_VDSO,
	BINARY_JIT_FILE,   /* generated code that was saved as an ELF file */
	BINARY_JIT_MEMORY, /* generated code that has no file */
	BINARY_DATA,	   /* memory that cannot be executed */
};

/* What these return must last as long as the unwinder. Those of other kinds may be NULL. */
struct binary_ops {
	enum binary_kind (*kind)(void *handle);
	/* False unless all `size` bytes can be had. */
	bool (*read_code)(void *handle, u64 offset, void *code, size_t size);
	/* The function that holds an offset, and how far back it starts. NULL if no symbol says. */
	const char *(*find_function)(void *handle, u64 offset, u64 *distance);

	/* For files and the vdso. */

	/*
	 * The file with the code, or NULL if it was not found. A debug file may still be at hand.
	 */
	struct elf_file *(*file)(void *handle);
	/* The address that the binary's files use for an offset. */
	bool (*file_address)(void *handle, u64 offset, u64 *address);
	/* NULL if there is none. .debug_frame is asked for only where .eh_frame does not serve. */
	const struct frame_index *(*frame_index)(void *handle, enum frame_section section);

	/*
	 * For BINARY_JIT_MEMORY: the tables that came with the code there, at the binary's offsets.
	 */
	bool (*jit_frames)(void *handle, u64 offset, struct loose_frames *frames);
};

struct binary {
	const struct binary_ops *ops;
	void *handle; /* for the ops */
	u32 index;    /* small, and the same for as long as the unwinder lives */
};

/* The address space of one process at one moment. */
struct code_map {
	/* False if nothing is mapped at the address. */
	bool (*find)(void *context, u64 address, struct binary *binary, u64 *offset);
	void *context;
	u64 version; /* never zero; maps with equal versions must give equal answers */
};
