/* The rule of evidence: may this file name that object's addresses? See docs/evidence.md. */
#pragma once

#include "store/search.h"

/* What the first record that maps an object adds to its identity. All zeros if there was none. */
struct first_mapping {
	s32 pid;
	u64 start, length, offset;
	bool executable;
};

/* Whether the file has that build ID, or those contents if the ID is a local one. */
struct verdict evidence_weigh_id(const struct build_id *id, const struct elf_file *file);

/* For a candidate with an `elf`. */
struct verdict evidence_weigh(const struct file_query *query, const struct first_mapping *mapping,
			      const struct candidate *candidate);

/*
 * A recorder fills its table of build IDs at the end, from the files that are then at each path.
 * True if the one at the object's path replaced the mapped one during the recording, so that the
 * table speaks of the wrong file.
 */
bool evidence_id_is_of_successor(const struct file_query *query);
