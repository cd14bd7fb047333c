/* The rule of evidence: may this file name that object's addresses? See docs/evidence.md. */
#pragma once

#include "base/buffer.h"
#include "formats/elf/elf_file.h"
#include "symbols/object.h"

/* What the first record that maps an object adds to its identity. All zeros if there was none. */
struct sighting {
	s32 pid;
	u64 start, length, offset;
	bool executable;
};

/* Why a file is being considered. */
enum lead {
	LEAD_GUESS,   /* only proof counts */
	LEAD_PATH,    /* it lies at the recorded path */
	LEAD_POINTED, /* the user pointed at it */
};

enum standing {
	STANDING_REFUSED,
	STANDING_UNVERIFIED, /* nothing proves or disproves it */
	STANDING_POINTED,
	STANDING_PROVEN,
};

struct verdict {
	enum standing standing;
	enum unknown_reason reason; /* these two for a refusal */
	char explanation[128];
};

/* Whether the file has that build ID, or those contents if the ID is a local one. */
struct verdict evidence_weigh_id(const struct build_id *id, const struct elf_file *file);

/* `fd` is the file's, or -1. */
struct verdict evidence_weigh(const struct object *object, const struct sighting *sighting,
			      const struct elf_file *file, int fd, enum lead lead);

/*
 * A recorder fills its table of build IDs at the end, from the files that are then at each path.
 * True if the one at the object's path took the place of the mapped one during the recording, so
 * that the table speaks of the wrong file.
 */
bool evidence_id_is_of_successor(const struct object *object);
