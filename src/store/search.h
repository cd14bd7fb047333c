/*
 * The one file search. Its caller names candidate paths from the best to the worst. Each is opened
 * and put before the search's judge, and the attempt is noted with the object. Once the judge has
 * all that it needs, further candidates cost nothing, so a list of paths reads as a plain list.
 *
 * One search belongs to one thread. A judge with state embeds the search in a struct of its own.
 */
#pragma once

#include "formats/elf/elf_file.h"
#include "store/store.h"
#include "store/unknown.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"

/* Why a path is being tried. */
enum provenance {
	PROVENANCE_GUESS, /* it is a likely path, so only proof counts */
	PROVENANCE_CACHE,
	PROVENANCE_LABEL, /* an archive brought it for this very recording */
	PROVENANCE_RECORDED_PATH,
	PROVENANCE_USER, /* the user pointed at it */
	PROVENANCE_HELD, /* the recorder opened it through the mapping */
};

struct search;

struct candidate {
	const char *path;
	enum provenance provenance;
	struct search *search;
	/* As far as the judge's `open` fills them in. */
	struct stat status;
	int fd;
	struct elf_file *elf;
};

enum trust {
	TRUST_REFUSED,
	TRUST_UNVERIFIED, /* nothing proves or disproves it */
	TRUST_VOUCHED,	  /* on the word of the user, or of whoever labelled it in the cache */
	TRUST_PROVEN,
};

struct verdict {
	enum trust trust;
	/* For a refusal. UNKNOWN_FILE_MISSING says that the file had no claim to begin with. */
	enum unknown_reason reason;
	char explanation[128];
};

static inline struct verdict verdict_admit(enum trust trust)
{
	return (struct verdict){ .trust = trust };
}

struct verdict verdict_refuse(enum unknown_reason reason, const char *format, ...)
	PRINTF_LIKE(2, 3);

/* How one kind of file is told from its lookalikes. */
struct judge {
	struct error *(*open)(struct candidate *candidate);
	struct verdict (*weigh)(struct search *search, struct candidate *candidate);
	/*
	 * Takes what it wants of an admitted candidate, and says whether the search is done. If
	 * NULL, the first one ends the search, and its ELF file goes to `found`.
	 */
	bool (*keep)(struct search *search, struct candidate *candidate);

	/* What to note of a path that leads nowhere; NULL for the system's words. */
	const char *absence;
	bool notes_cache_misses;
};

/* For a judge's `open`: a regular file's `fd` and `status`, and with the second its `elf` too. */
MUST_CHECK struct error *candidate_open(struct candidate *candidate);
MUST_CHECK struct error *candidate_open_elf(struct candidate *candidate);

/* All but the first two members begin as zero. */
struct search {
	struct file_query query;
	const struct judge *judge;

	bool done;
	struct elf_file *found;	     /* the caller's to close */
	enum trust trust;	     /* in the last file that was admitted */
	enum unknown_reason refusal; /* why the first file with a claim was refused */
};

/* A path of this machine. */
void search_path(struct search *search, enum provenance provenance, const char *format, ...)
	PRINTF_LIKE(3, 4);

/* A path of the recorded machine, which the store's symfs moves. */
void search_recorded_path(struct search *search, enum provenance provenance, const char *format,
			  ...) PRINTF_LIKE(3, 4);

/* A member of the ID's entry and its variants, in each of the store's caches. */
void search_cache(struct search *search, const struct build_id *id, const char *member);

/* A path below the user's debug directories, and then below the recorded machine's. */
void search_debug_path(struct search *search, const char *format, ...) PRINTF_LIKE(2, 3);

/* The ID's file in their .build-id. */
void search_debug_directory(struct search *search, const struct build_id *id);

/* The length of a path's directory, for "%.*s", with its final slash. */
static inline int directory_length(const char *path)
{
	return (int)(base_name(path) - path);
}
