/* Holds a file's segments against the record that mapped it. */
#pragma once

#include "formats/elf/elf_file.h"

/* What the first record that maps an object adds to its identity. All zeros if there was none. */
struct first_mapping {
	s32 pid;
	u64 start, length, offset;
	u64 time; /* on the samples' clock */
	bool executable;
};

enum fit {
	FIT_SHIFTED, /* the code has the mapping's length, but lies elsewhere in the file */
	FIT_NONE,
	FIT_OVERLAPS,
	FIT_INSIDE, /* also where there is nothing to compare */
	FIT_EXACT,  /* as a loader would have mapped it */
};

enum fit mapping_fit(const struct first_mapping *mapping, const struct elf_file *file);
