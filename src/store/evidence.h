/* The rule of evidence: may this file name that object's addresses? See docs/evidence.md. */
#pragma once

#include "store/mapping_fit.h"
#include "store/origin.h"
#include "store/search.h"

#define DELETED_SUFFIX " (deleted)"

/* Zero where the file system keeps none. */
u32 inode_generation(int fd);

/* Whether the candidate is the inode that the identity names. */
enum likeness evidence_compare_inodes(const struct object_identity *mapped,
				      const struct candidate *candidate);

/* Whether the file has that build ID, or those contents if the ID is a local one. */
struct verdict evidence_weigh_id(const struct build_id *id, const struct elf_file *file);

/* For a candidate with an `elf`, which may be a member of the file. */
struct verdict evidence_weigh(const struct file_query *query, const struct first_mapping *mapping,
			      const struct candidate *candidate);

/*
 * A recorder fills its table of build IDs at the end, from the files that are then at each path.
 * True if the one at the object's path replaced or overwrote the mapped one during the recording,
 * so that the table speaks of the wrong file.
 */
bool evidence_id_is_of_successor(const struct file_query *query,
				 const struct first_mapping *mapping);

/*
 * Whether the inode was written to during the recording, but after `time`, so that this mapping is
 * of other contents than later ones. It looks at each file once, and opens none.
 */
bool evidence_predates_rewrite(struct store *store, const struct object_identity *identity,
			       u64 time);
