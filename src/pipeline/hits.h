/*
 * Which objects a recording's samples touch: by address, call chain, unwound stack or branch. It
 * loads no symbols. One thread at a time.
 */
#pragma once

#include "pipeline/session.h"

struct hit {
	struct object *object;
	enum cpu_mode mode;
	u64 samples;
	u64 offset;	 /* the lowest that was hit */
	u64 last_sample; /* keeps a sample from counting twice */
};

/* All zeros is empty. */
struct hits {
	/* What to find out; set these first. */
	bool every_object;   /* also what is mapped but not hit, with no samples */
	bool stated_objects; /* of those, only the vdso and the ones with a recorded ID */
	bool no_unwinding;   /* which would read files */
	bool note_mappings;  /* for hits_include_mapping() */
	bool note_labels;

	VECTOR(struct hit) list; /* after hits_count(), hottest first; else as they were met */
	VECTOR(struct build_id) labels; /* every LOCAL_ID_LABEL in the recording */

	struct table by_object;
	struct interner mappings;
	u64 samples;
};

/*
 * One pass over the recording. A hardware trace is not decoded, which would take too long, so there
 * every object counts. With ERROR_CORRUPT, the intact samples were still counted.
 */
MUST_CHECK struct error *hits_count(struct hits *hits, struct session *session, bool quiet);

/* The steps of that pass, for a view with whole samples. `sample` is NULL for other records. */
MUST_CHECK struct error *hits_add(struct hits *hits, struct resolver *resolver,
				  const struct item *item, const struct sample *sample);

const struct hit *hits_find(const struct hits *hits, const struct object *object);

/* Whether the object was hit where it is mapped with the same difference of address and offset. */
bool hits_include_mapping(const struct hits *hits, const struct mapping *mapping);

void hits_deinit(struct hits *hits);

/*
 * The recorded ID, or that of a file or running kernel that passes the rule of evidence; else none.
 * Memory without a file gives none, without a look at the disk. It may be a local ID.
 */
struct build_id object_build_id(struct object *object);

/* What the build ID table calls it. */
const char *object_table_name(const struct object *object);

/* An order that depends on nothing but what the objects are. */
int object_compare(const struct object *a, const struct object *b);
