/*
 * The store finds the files that name a recording's addresses, and decides whether to believe
 * them. It knows paths, build IDs and inodes; what the symbols in a file mean is the business of
 * the layer above. docs/evidence.md states the rules for users.
 *
 * There is one search (search.h). It is led to a list of candidate paths, opens each, lets a judge
 * weigh it, and notes the attempt with its outcome, so that perfsym can say why a frame has no
 * name. Each kind of file brings its own list of paths and its own judge:
 *
 *	binary_search.h		programs, libraries and the vdso
 *	file_set.h		their debug files
 *	kernel_paths.h		vmlinux and modules; kallsyms_paths.h has the copies of kallsyms
 *	jit_search.h		perf maps and jitdumps
 *	dwarf_companions.h	the dwz, .dwo and .dwp files that DWARF refers to
 *	source_search.h		source files
 *
 * The judges draw on evidence.h, which holds a file against what the recording says of it, and on
 * origin.h, which tells whether the recording was made on this machine and in this boot.
 * fingerprint.h tells apart files that share a build ID, and damage.h spoilt copies. Candidates
 * also come from the build ID cache (cache/) and from debuginfod servers (download.h).
 *
 * One `struct store` serves one recording, and any thread may use it.
 */
#pragma once

#include "base/arena.h"
#include "base/build_id.h"
#include "base/log.h"
#include "base/once.h"
#include "base/table.h"
#include "formats/perfdata/recording.h"

#define STORE_MAX_CACHES 2

/* Strings are borrowed and may be NULL. */
struct store_options {
	const struct log *log;
	const char *symfs;
	bool symfs_flat;		      /* match files in it by base name */
	const char *const *debug_directories; /* besides /usr/lib/debug; ends with NULL */
	const char *cache;
	const char *debuginfod_urls;
	bool trust_paths;
	struct held_files *held; /* tried first; may be NULL */
};

struct store {
	struct store_options options;
	const struct recording *recording; /* NULL when single files are symbolized */
	/* The roots of the build ID caches to read, in order: SYMFS/.debug, and the user's. */
	const char *caches[STORE_MAX_CACHES];
	size_t cache_count;
	/* The owner's. A search has no way to fail, so it says there that memory ran out. */
	atomic_bool *out_of_memory;

	struct origin_state *origin;
	struct downloads *downloads;
	pthread_mutex_t lock;	  /* for what follows, and all lists of attempts */
	struct table write_times; /* of mapped files, by a hash of the path and the inode */
	struct arena arena;
};

/* Needs store_deinit() even if it fails. */
MUST_CHECK struct error *store_init(struct store *store, const struct store_options *options,
				    const struct recording *recording, atomic_bool *out_of_memory);
void store_deinit(struct store *store);

static inline void store_note_out_of_memory(const struct store *store)
{
	*store->out_of_memory = true;
}

enum object_kind {
	OBJECT_FILE,
	OBJECT_VDSO,
	OBJECT_ANONYMOUS, /* memory without a file that cannot be executed */
	OBJECT_JIT,
	OBJECT_KERNEL,
	OBJECT_MODULE,
	OBJECT_KSYMBOL,
};

/* What the recording says an object is. */
struct object_identity {
	enum object_kind kind;
	bool guest;
	const char *path;
	struct build_id build_id;
	u32 major, minor;
	u64 inode, generation; /* zero if not recorded */
	u64 instance; /* tells apart objects that are otherwise alike, as its kind sees fit */
};

/* One path that was tried for an object's files. */
struct attempt {
	const char *path;
	const char *refusal; /* why it was not used; NULL if it was */
	struct attempt *next;
};

/* Whose files are sought, and where the attempts are listed. All is borrowed from the object. */
struct file_query {
	struct store *store;
	const struct object_identity *identity;
	struct attempt **attempts;
};

/* Appends to the list, and logs it as verbose. A NULL `refusal` means that the file is used. */
void query_note_attempt(const struct file_query *query, const char *path, const char *refusal);

/* The same for a file that could not be read. A lack of memory also fails the run. */
void query_note_error(const struct file_query *query, const char *path, const struct error *error);

/* An error's message without the path that it begins with. */
const char *error_cause(const struct error *error, const char *path);
