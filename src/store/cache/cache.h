/*
 * The build ID cache, in perf's layout; see docs/build-ids.md. An entry is a directory of members.
 * Where files that differ share an ID, the last to be added is the member that perf knows, and the
 * others are its variants, named MEMBER-FINGERPRINT.
 *
 * Members appear whole or not at all, and any number of threads and processes may add at once.
 * `root` is the cache's directory. Nothing found here is verified: that is the reader's job.
 */
#pragma once

#include <glob.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/build_id.h"
#include "base/vector.h"

/* perf's members. */
#define CACHE_ELF "elf"
#define CACHE_DEBUG "debug"
#define CACHE_VDSO "vdso"
#define CACHE_KALLSYMS "kallsyms"
/* Ours, in the entry of its binary. */
#define CACHE_DWP "dwp"
#define CACHE_DWO_PREFIX "dwo-"
#define CACHE_DWO_FORMAT CACHE_DWO_PREFIX "%016" PRIx64 /* by DWO ID, since base names repeat */
#define CACHE_MEMBER_SIZE 64

#define CACHE_KERNEL_NAME "[kernel.kallsyms]"
#define CACHE_KCORE_NAME "[kernel.kcore]"
#define CACHE_VDSO_NAME "[vdso]"

struct cache_key {
	const char *root;
	struct build_id id; /* may be a local ID */
	const char *name;   /* the object's path, untrusted; it names a new entry */
	u64 *added;	    /* if not NULL, counts the bytes that are written */
};

/* Sets `path` to a member's, as a string. False if there is none, or `root` is NULL. */
bool cache_find(const char *root, const struct build_id *id, const char *member,
		struct buffer *path);

/* Lists the paths of a member's variants, for globfree(). False when memory runs out. */
bool cache_find_variants(const char *root, const struct build_id *id, const char *member,
			 glob_t *paths);

/* Sets `path` to the binary in the key's own directory, if the ID's link leads elsewhere. */
bool cache_find_unlinked(const struct cache_key *key, struct buffer *path);

/* The rest of a path that was found in the cache, from the root; NULL for any other. */
const char *cache_relative_path(const char *root, const char *path);

/* Whether a member's name is that of a variant. */
bool cache_is_variant(const char *member);

/* Sets `path` to where a member would be. */
void cache_member_path(const char *root, const struct build_id *id, const char *member,
		       struct buffer *path);

/* Whether the entry has a binary, a debug file, a vdso or a kallsyms. */
bool cache_holds(const char *root, const struct build_id *id);

/*
 * Adds a binary, module or separate debug file as CACHE_ELF or CACHE_DEBUG, by what it holds,
 * unless an intact copy of it that is at least as full is there. A copy with the file's size, time
 * and fingerprint is taken for intact without being read. Under LOCAL_ID_LABEL it takes any file,
 * and always replaces. Fails if the file does not have the ID. `fd`'s position is left alone.
 */
MUST_CHECK struct error *cache_add(const struct cache_key *key, int fd, const char *path);
MUST_CHECK struct error *cache_add_path(const struct cache_key *key, const char *path);

/* The same, but a new copy lacks the large sections of data, which no name depends on. */
MUST_CHECK struct error *cache_add_lean(const struct cache_key *key, int fd, const char *path);

/* The same as cache_add(), but always compares the copy with the file. */
MUST_CHECK struct error *cache_mend(const struct cache_key *key, int fd, const char *path);

/* The same, but replaces even a fuller copy. */
MUST_CHECK struct error *cache_update(const struct cache_key *key, int fd, const char *path);

/* What shows that a member is damaged, as a clause; NULL if nothing does. */
const char *cache_member_damage(const struct build_id *id, const char *member, const char *path);

/* Adds any member unchecked, unless it is there with these very contents. */
MUST_CHECK struct error *cache_add_bytes(const struct cache_key *key, const char *member,
					 struct bytes contents);

/* Removes the entry with all its members. ERROR_NOT_FOUND if there is none. */
MUST_CHECK struct error *cache_remove(const struct cache_key *key);

/* Removes the entries of every build that was added under `name`. */
MUST_CHECK struct error *cache_purge(const char *root, const char *name);

struct cache_entry {
	struct build_id id;
	const char *name;
	const char *directory; /* from the root: a directory, or in the old layout a file */
};

struct cache_entries {
	VECTOR(struct cache_entry) list; /* by ID, and then those without a link */
	struct arena arena;
};

/* Appends the entry of an ID, if its link leads to one. */
MUST_CHECK struct error *cache_get_entry(const char *root, const struct build_id *id,
					 struct cache_entries *entries);
MUST_CHECK struct error *cache_list(const char *root, struct cache_entries *entries);

/* All in the directory of `name` that is named like an ID, unchecked and in no order. */
MUST_CHECK struct error *cache_list_by_name(const char *root, const char *name,
					    struct cache_entries *entries);

/*
 * Also lists the directories to which no link leads: perf makes one for each path that a build was
 * added from. This walks the whole cache.
 */
MUST_CHECK struct error *cache_list_all(const char *root, struct cache_entries *entries);

/* Removes one directory, and its ID's link if that leads to it. */
MUST_CHECK struct error *cache_remove_entry(const char *root, const struct cache_entry *entry);

void cache_entries_deinit(struct cache_entries *entries);
