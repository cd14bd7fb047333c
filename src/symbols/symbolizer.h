/*
 * Names for single addresses, without a recording. Both libperfsym and the `symbolize` command are
 * built on this. A symbolizer is a catalog whose objects the caller points at, by path or by build
 * ID; their files pass the same search and rule of evidence as those of a recording.
 *
 * Any thread may call, each with a result of its own. Strings live as long as the catalog.
 */
#pragma once

#include "symbols/catalog.h"
#include "symbols/dwarf.h"

/* Free it with catalog_destroy(). */
MUST_CHECK struct error *symbolizer_create(const struct symbol_options *options,
					   struct catalog **catalog);

/* One of `path` and `build_id`, which is in hex, may be NULL. Touches no file's contents. */
MUST_CHECK struct error *symbolizer_object(struct catalog *catalog, const char *path,
					   const char *build_id, struct object **object);

/* Loads side by side what the first look-up would load in turn. */
MUST_CHECK struct error *symbolizer_preload(struct object *object, unsigned int jobs);

enum query_kind {
	QUERY_ADDRESS, /* as the file was linked, and as nm shows it */
	QUERY_OFFSET,  /* of the object */
};

struct query {
	struct object *object;
	enum query_kind kind;
	u64 value;
	/* If set, an address counts from here. In a relocatable file the default is .text. */
	const char *section;
};

/* All zeros is empty. One result serves many look-ups. */
struct symbolization {
	struct symbol_match symbol;
	source_frames frames;	       /* if the options ask for lines or inline frames */
	struct source_details details; /* one for each frame */
};

MUST_CHECK struct error *symbolizer_find_code(struct query query, struct symbolization *result);
void symbolization_deinit(struct symbolization *result);

/* Replaces `found` with the local variables at an address. */
MUST_CHECK struct error *symbolizer_find_locals(struct object *object, u64 address,
						source_locals *found);

/* The symbol at an address, and where the source declares it if it is a variable. */
MUST_CHECK struct error *symbolizer_find_data(struct object *object, u64 address,
					      struct symbol_match *symbol,
					      struct source_declaration *declaration);
