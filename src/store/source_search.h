/*
 * The search for a source file's text. Text is given out only if nothing shows that it is another
 * than the compiler read. DWARF 5 may hold each file's MD5 checksum, which settles that. Without
 * one, a file that was modified after its program was built counts as changed.
 *
 * A file is sought where the user points, then at its own path, and then on debuginfod servers. The
 * path is untrusted, so only a regular file of text is read. Any thread may call.
 */
#pragma once

#include "store/store.h"

#define SOURCE_CHECKSUM_SIZE 16

/* Where the user says that the sources are. Strings are borrowed and may be NULL. */
struct source_options {
	const char *prefix; /* goes before each path, which first loses `prefix_strip` folders */
	unsigned int prefix_strip;
	const char *maps; /* OLD=NEW pairs of folders, with commas between */
};

/* What the debug information says of the file, and of the program that was made from it. */
struct source_claim {
	const char *path;
	const u8 *checksum; /* NULL if it has none */
	struct build_id build_id;
	struct timespec built; /* no later than this */
};

/* From the worst outcome to the best. */
enum source_state {
	SOURCE_MISSING,
	SOURCE_UNREADABLE,
	SOURCE_NEWER,	/* than the program */
	SOURCE_CHANGED, /* by its checksum */
	/* The rest come with text. */
	SOURCE_DOUBTFUL, /* newer than the program, but the user vouches for it */
	SOURCE_UNCHANGED,
	SOURCE_VERIFIED,
};

enum source_state source_search(struct file_query query, const struct source_options *options,
				const struct source_claim *claim, struct buffer *text);
