/*
 * Finds the file that a process mapped: a program, a library or the vdso. A build ID does not
 * settle that, since files that differ may share one. So all files with the ID are gathered and
 * ranked by what else ties them to the mapping, and if the best two disagree there is no answer.
 */
#pragma once

#include "store/evidence.h"

struct found_binary {
	struct elf_file *file; /* NULL if there is none */
	enum trust trust;
	enum unknown_reason refusal;

	struct build_id id; /* as recorded, or the label under which an archive brought the file */
	u64 member_offset;  /* where it begins in the zip that was mapped; 0 if it is no member */
	bool has_lookalike; /* a file with its ID has other code or other functions */
	VECTOR(struct elf_file *) copies; /* that agree with it, and may be fuller */
};

/* `tag` is the recorded fingerprint's, or 0. Any thread may call. */
struct found_binary binary_search(struct file_query query, const struct first_mapping *mapping,
				  u32 tag);

void found_binary_deinit(struct found_binary *binary);
