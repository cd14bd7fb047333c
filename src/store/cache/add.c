/* Decides what a file adds to the cache, and what it displaces. */
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/file_status.h"
#include "base/local_id.h"
#include "store/cache/addition.h"
#include "store/cache/copy.h"
#include "store/cache/twins.h"
#include "store/damage.h"

#define PRIVATE_MODE 0600
#define COPIED_MODE_BITS 0755
#define READ_MODE_BITS 0444
#define SMALLEST_LINKED (16 * MIB)
#define SETTLED_SECONDS (24 * 60 * 60)

enum care {
	CARE_LEAN, /* as quick, and without large data */
	CARE_QUICK,
	CARE_COMPARE,
	CARE_REPLACE,
};

/* One file on its way in. */
struct source {
	const struct cache_key *key;
	int fd;
	const char *path, *member;
	enum care care;
	struct copy copy;
};

static void source_deinit(struct source *source)
{
	copy_deinit(&source->copy);
}

/* A copy has its source's mtime, by which the next addition knows it without reading it. */
static void set_time(int fd, const struct source *source)
{
	futimens(fd, (struct timespec[]){ { .tv_nsec = UTIME_OMIT }, source->copy.status.st_mtim });
}

/*
 * A file under its hash must stay whole, and a toolchain's take hundreds of megabytes. One that has
 * long been unchanged was installed, and so will be replaced and not rewritten, which spares a hard
 * link. If it is rewritten after all, its hash shows that.
 */
static bool may_be_linked(const struct source *source)
{
	const struct stat *status = &source->copy.status;

	return source->care == CARE_LEAN && local_id_kind(&source->key->id) == LOCAL_ID_CONTENTS &&
	       (u64)status->st_size >= SMALLEST_LINKED &&
	       status->st_mtime < time(NULL) - SETTLED_SECONDS &&
	       !(status->st_mode & (S_ISUID | S_ISGID));
}

/* How a member stands to the source. */
enum relation {
	RELATION_USELESS, /* missing, damaged, or a poorer copy */
	RELATION_SERVES,
	RELATION_RIVAL, /* another file with the same ID */
};

static enum relation relate_twin(const struct source *source, const struct copy *present, int fd)
{
	const struct copy *own = &source->copy;

	if (source->care == CARE_REPLACE || present->fullness < own->fullness)
		return RELATION_USELESS;
	if (present->fullness > own->fullness)
		return file_damage(present->elf) ? RELATION_USELESS : RELATION_SERVES;
	if (may_be_linked(source) && is_same_file(&own->status, &present->status))
		return RELATION_SERVES;
	/* perf's hard links change when their source is rewritten. */
	if (present->status.st_nlink > 1)
		return RELATION_USELESS;
	if (source->care <= CARE_QUICK && has_size_and_time(&own->status, &present->status))
		return RELATION_SERVES;
	if (!files_are_equal(source->fd, fd))
		return RELATION_USELESS;
	set_time(fd, source);
	return RELATION_SERVES;
}

static enum relation relate(const struct source *source, const char *member, struct copy *present)
{
	CLEANUP(buffer_deinit) struct buffer path = {};
	const struct cache_key *key = source->key;
	const struct copy *own = &source->copy;
	AUTO_CLOSE int fd = -1;

	if (cache_find(key->root, &key->id, member, &path))
		error_destroy(file_open_regular(path.data, &fd, NULL) ?:
				      copy_examine(&key->id, fd, path.data, present));
	if (!present->fullness)
		return RELATION_USELESS;
	if (fingerprint_equals(&own->print, &present->print))
		return relate_twin(source, present, fd);
	if (file_damage(present->elf)) {
		present->fullness = 0;
		return RELATION_USELESS;
	}
	/* Two symbol tables that differ are both kept, since a recording's tag asks for its own. */
	if ((own->print.functions && present->print.functions &&
	     own->print.functions != present->print.functions) ||
	    !files_agree(own->elf, present->elf) || !files_map_alike(own->elf, present->elf))
		return RELATION_RIVAL;
	return source->care != CARE_REPLACE && present->fullness >= own->fullness ?
		       RELATION_SERVES :
		       RELATION_USELESS;
}

static void name_variant(const char *member, const struct copy *copy, char name[CACHE_MEMBER_SIZE])
{
	char text[FINGERPRINT_TEXT_SIZE];

	snprintf(name, CACHE_MEMBER_SIZE, "%s-%s", member, fingerprint_format(&copy->print, text));
}

static bool serves(const struct source *source, const char *member)
{
	CLEANUP(copy_deinit) struct copy present = {};

	return relate(source, member, &present) == RELATION_SERVES;
}

static bool would_spoil(const struct source *source)
{
	CLEANUP(copy_deinit) struct copy present = {};

	return source->copy.elf && source->care != CARE_REPLACE && file_damage(source->copy.elf) &&
	       relate(source, source->member, &present) == RELATION_USELESS && present.fullness &&
	       !file_damage(present.elf);
}

static struct error *move_member(struct addition *addition, const char *from, const char *to)
{
	const char *old = arena_format(&addition->arena, "%s/%s", addition->directory, from);
	const char *new = arena_format(&addition->arena, "%s/%s", addition->directory, to);

	TRY_ALLOC(old && new);
	return rename(old, new) ? error_os(errno, "cannot write %s", new) : NULL;
}

/* perf files a separate debug file as the binary, where a stripped binary would now replace it. */
static bool has_only_names(const struct source *source, const struct copy *displaced)
{
	CLEANUP(copy_deinit) struct copy debug = {};

	if (!(source->copy.fullness & HAS_CODE) || (displaced->fullness & HAS_CODE) ||
	    displaced->fullness <= (source->copy.fullness & FULLNESS_OF_NAMES))
		return false;
	relate(source, CACHE_DEBUG, &debug);
	return displaced->fullness > (debug.fullness & FULLNESS_OF_NAMES);
}

/* Without a new file in `addition`, the source is there already as the variant `own_variant`. */
static struct error *install(const struct source *source, struct addition *addition,
			     const char *own_variant)
{
	CLEANUP(copy_deinit) struct copy present = {};
	char variant[CACHE_MEMBER_SIZE];

	TRY(addition_lock(addition));

	enum relation relation = relate(source, source->member, &present);

	/* Another writer may have been faster. */
	if (relation == RELATION_SERVES)
		return NULL;
	name_variant(source->member, &present, variant);
	if (has_only_names(source, &present))
		TRY(move_member(addition, CACHE_ELF, CACHE_DEBUG));
	else if (relation == RELATION_RIVAL)
		TRY(move_member(addition, source->member, variant));
	if (!addition->file.path)
		TRY(move_member(addition, own_variant, source->member));
	TRY(addition_commit(addition, source->member));

	const char *stale =
		arena_format(&addition->arena, "%s/%s", addition->directory, own_variant);

	if (stale)
		unlink(stale);
	return NULL;
}

static struct error *write_contents(const struct source *source, struct output_file *file)
{
	bool has_holes;

	if (ioctl(file->fd, FICLONE, source->fd) == 0 ||
	    (may_be_linked(source) && output_file_link(file, source->fd)))
		return NULL;
	if (source->care != CARE_LEAN || !source->copy.elf)
		return file_copy(source->fd, source->path, 0, source->copy.status.st_size, file->fd,
				 file->path);
	TRY(copy_without_data(&source->copy, source->fd, file->fd, file->path, &has_holes));
	/* It would not run. */
	if (has_holes)
		fchmod(file->fd, (source->copy.status.st_mode & READ_MODE_BITS) | PRIVATE_MODE);
	return NULL;
}

static struct error *copy_source(const struct source *source, struct addition *addition)
{
	const struct stat *before = &source->copy.status;
	struct stat now;

	TRY(addition_begin(addition, (before->st_mode & COPIED_MODE_BITS) | PRIVATE_MODE));
	TRY(write_contents(source, &addition->file));
	set_time(addition->file.fd, source);
	if (local_id_kind(&source->key->id) != LOCAL_ID_LABEL &&
	    (fstat(source->fd, &now) || !has_size_and_time(before, &now)))
		return error_create(ERROR_NOT_FOUND, "%s changed while it was being copied",
				    source->path);
	return NULL;
}

/* Each recording has its own label for a perf map, though the map may not have changed. */
static struct error *add_labelled(const struct source *source)
{
	CLEANUP(addition_deinit) struct addition addition = ADDITION(source->key);
	CLEANUP(buffer_deinit) struct buffer twin = {};

	if (cache_find_labelled_twin(source->key, source->fd, &twin)) {
		TRY(addition_lock(&addition));

		const char *hidden = arena_format(&addition.arena, "%s/.twin", addition.directory);

		if (hidden && link(twin.data, hidden) == 0) {
			struct error *error = move_member(&addition, ".twin", CACHE_ELF);

			/* Renaming a file over another link to itself does nothing. */
			unlink(hidden);
			return error ?: addition_commit(&addition, CACHE_ELF);
		}
		file_close(&addition.lock);
	}
	TRY(copy_source(source, &addition));
	TRY(addition_lock(&addition));
	return addition_commit(&addition, CACHE_ELF);
}

/* The time of an entry's directory says when it was last needed, and found to be sound. */
static void note_use(const struct cache_key *key)
{
	CLEANUP(buffer_deinit) struct buffer path = {};

	cache_member_path(key->root, &key->id, ".", &path);
	utimensat(AT_FDCWD, buffer_terminate(&path), NULL, 0);
}

static struct error *add_file(const struct cache_key *key, int fd, const char *path, enum care care)
{
	CLEANUP(source_deinit) struct source source = { key, fd, path, .care = care };
	CLEANUP(addition_deinit) struct addition addition = ADDITION(key);
	char own_variant[CACHE_MEMBER_SIZE];

	TRY(copy_examine(&key->id, fd, path, &source.copy));
	if (local_id_kind(&key->id) == LOCAL_ID_LABEL)
		return add_labelled(&source);
	source.member = source.copy.fullness & HAS_CODE ? CACHE_ELF : CACHE_DEBUG;
	if (serves(&source, source.member)) {
		note_use(key);
		return NULL;
	}
	if (would_spoil(&source))
		return NULL;
	TRY(copy_check_hash(&key->id, fd, path));
	name_variant(source.member, &source.copy, own_variant);
	if (!serves(&source, own_variant))
		TRY(copy_source(&source, &addition));
	TRY(install(&source, &addition, own_variant));
	note_use(key);
	return NULL;
}

struct error *cache_add(const struct cache_key *key, int fd, const char *path)
{
	return error_wrap(add_file(key, fd, path, CARE_QUICK), "cannot cache %s", key->name);
}

struct error *cache_add_lean(const struct cache_key *key, int fd, const char *path)
{
	return error_wrap(add_file(key, fd, path, CARE_LEAN), "cannot cache %s", key->name);
}

struct error *cache_add_path(const struct cache_key *key, const char *path)
{
	AUTO_CLOSE int fd = -1;

	TRY(file_open_regular(path, &fd, NULL));
	return cache_add(key, fd, path);
}

struct error *cache_mend(const struct cache_key *key, int fd, const char *path)
{
	return error_wrap(add_file(key, fd, path, CARE_COMPARE), "cannot cache %s", key->name);
}

struct error *cache_update(const struct cache_key *key, int fd, const char *path)
{
	return error_wrap(add_file(key, fd, path, CARE_REPLACE), "cannot cache %s", key->name);
}

static bool holds_already(const struct cache_key *key, const char *member, struct bytes contents)
{
	CLEANUP(buffer_deinit) struct buffer path = {}, present = {};
	struct stat status;

	if (!cache_find(key->root, &key->id, member, &path) || stat(path.data, &status) ||
	    (u64)status.st_size != contents.size)
		return false;

	struct error *error = file_read(path.data, contents.size, &present);
	bool same = !error && present.size == contents.size &&
		    (!contents.size || !memcmp(present.data, contents.data, contents.size));

	error_destroy(error);
	return same;
}

static struct error *add_bytes(const struct cache_key *key, const char *member,
			       struct bytes contents)
{
	CLEANUP(addition_deinit) struct addition addition = ADDITION(key);

	if (holds_already(key, member, contents)) {
		note_use(key);
		return NULL;
	}
	/* Some of these, such as the kernel's addresses, are not for every user to read. */
	TRY(addition_begin(&addition, PRIVATE_MODE));
	TRY(file_write(addition.file.fd, addition.file.path, contents.data, contents.size));
	TRY(addition_lock(&addition));
	return addition_commit(&addition, member);
}

struct error *cache_add_bytes(const struct cache_key *key, const char *member,
			      struct bytes contents)
{
	return error_wrap(add_bytes(key, member, contents), "cannot cache %s", key->name);
}
