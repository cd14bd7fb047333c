/*
 * Adding to the cache. A member is written without a name and checked; only then, under the cache's
 * lock, are its directory, its name and the entry's link made.
 */
#include <errno.h>
#include <linux/fs.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/local_id.h"
#include "base/output_file.h"
#include "formats/elf/elf_file.h"
#include "store/cache/layout.h"

#define PRIVATE_MODE 0600
#define COPIED_MODE_BITS 0755
/* Names an entry whose own name cannot be made into directories. */
#define FALLBACK_NAME "[other]"

/* What a copy of an object is good for. A greater sum is a fuller copy. */
enum fullness {
	HAS_ID = 1 << 0,
	HAS_MINI_DEBUG_INFO = 1 << 1,
	HAS_SYMBOLS = 1 << 2,
	HAS_DWARF = 1 << 3,
	HAS_CODE = 1 << 4,
};

#define FULLNESS_OF_NAMES (HAS_CODE - 1)

struct addition {
	const struct cache_key *key;
	const char *member;
	unsigned int fullness; /* 0: replace whatever is there */
	struct output_file file;
};

static unsigned int fullness_of(const struct elf_file *file)
{
	/* A dwz file has nothing to load at all, and so nothing that could have been stripped. */
	bool has_code = file->has_code && (file->segment_count || elf_file_section(file, ".text"));

	return HAS_ID | (has_code ? HAS_CODE : 0) |
	       (elf_file_has_section(file, ".debug_info") ? HAS_DWARF : 0) |
	       (elf_file_section_of_type(file, SHT_SYMTAB) ? HAS_SYMBOLS : 0) |
	       (elf_file_has_section(file, ".gnu_debugdata") ? HAS_MINI_DEBUG_INFO : 0);
}

/* Fails unless the file is the one that the ID stands for. */
static struct error *examine(const struct build_id *id, int fd, const char *path,
			     unsigned int *fullness)
{
	CLEANUP(elf_file_cleanup) struct elf_file *file = NULL;
	char text[BUILD_ID_TEXT_SIZE];
	struct build_id found = *id;

	*fullness = HAS_ID | HAS_CODE;
	if (local_id_kind(id) == LOCAL_ID_CONTENTS) {
		TRY(local_id_of_file(fd, path, &found));
	} else if (local_id_kind(id) == LOCAL_ID_NONE) {
		TRY(elf_file_open_fd(fd, path, &file));
		found = file->build_id;
		*fullness = fullness_of(file);
	}
	if (!build_id_matches(id, &found))
		return error_create(ERROR_NOT_FOUND, "%s does not have the build ID %s", path,
				    build_id_format(id, text));
	return NULL;
}

/* 0 if the member is missing or wrong. perf's hard links change when their source is rewritten. */
static unsigned int cached_fullness(const struct cache_key *key, const char *member,
				    bool *hard_linked)
{
	CLEANUP(buffer_deinit) struct buffer path = {};
	AUTO_CLOSE int fd = -1;
	unsigned int fullness = 0;
	struct stat status;

	*hard_linked = false;
	if (!cache_find(key->root, &key->id, member, &path))
		return 0;

	struct error *error = file_open_regular(path.data, &fd, &status);

	if (!error) {
		*hard_linked = status.st_nlink > 1;
		error = examine(&key->id, fd, path.data, &fullness);
	}
	if (!error)
		return fullness;
	error_destroy(error);
	return 0;
}

static bool is_improvement(const struct addition *addition)
{
	bool hard_linked;

	if (!addition->fullness)
		return true;

	unsigned int present = cached_fullness(addition->key, addition->member, &hard_linked);

	return addition->fullness > present || (addition->fullness == present && hard_linked);
}

/* Turns an entry of the old layout, a file, into a directory that holds it. */
static struct error *convert_old_entry(const struct cache_key *key, const char *place,
				       struct arena *arena)
{
	const char *path = arena_format(arena, "%s/%s", key->root, place);
	const char *aside = arena_format(arena, "%s/%s.old", key->root, place);
	const char *inside =
		arena_format(arena, "%s/%s/%s", key->root, place, cache_main_member(place));
	struct stat status;

	TRY_ALLOC(path && aside && inside);
	if (!cache_place_is_reachable(key->root, place) || lstat(path, &status) ||
	    !S_ISREG(status.st_mode))
		return NULL;
	if (rename(path, aside) || mkdir(path, CACHE_DIRECTORY_MODE) || rename(aside, inside))
		return error_os(errno, "cannot convert %s", path);
	return NULL;
}

static bool has_live_link(const struct cache_key *key, const char *id_text, struct buffer *place,
			  struct arena *arena)
{
	if (!cache_read_link(key->root, &key->id, place) ||
	    strcmp(base_name(place->data), id_text) != 0 ||
	    !cache_place_is_reachable(key->root, place->data))
		return false;

	const char *path = arena_format(arena, "%s/%s", key->root, place->data);
	struct stat status;

	return path && lstat(path, &status) == 0 && !S_ISLNK(status.st_mode);
}

/* An ID has one directory: where its link leads, or else one under the object's name. */
static struct error *make_entry(const struct cache_key *key, struct buffer *place,
				struct arena *arena)
{
	char text[BUILD_ID_TEXT_SIZE];

	if (!has_live_link(key, build_id_format(&key->id, text), place, arena)) {
		place->size = 0;
		cache_name_place(key->name, place);
		buffer_printf(place, "/%s", text);
	}
	buffer_terminate(place);
	TRY(buffer_check(place));
	TRY(convert_old_entry(key, place->data, arena));

	struct error *error = place->size < PATH_MAX / 2 ?
				      cache_make_place(key->root, place->data) :
				      error_os(ENAMETOOLONG, "%s", key->name);

	if (!error || (error->errnum != ENOTDIR && error->errnum != ENAMETOOLONG))
		return error;
	error_destroy(error);
	place->size = 0;
	buffer_printf(place, FALLBACK_NAME "/%s", text);
	return cache_make_place(key->root, buffer_terminate(place));
}

/* perf files a separate debug file as the binary, where a stripped binary would now replace it. */
static struct error *keep_displaced_names(const struct addition *addition, const char *directory,
					  struct arena *arena)
{
	bool hard_linked;

	if (!(addition->fullness & HAS_CODE))
		return NULL;

	unsigned int displaced = cached_fullness(addition->key, CACHE_ELF, &hard_linked);
	const char *from = arena_format(arena, "%s/" CACHE_ELF, directory);
	const char *to = arena_format(arena, "%s/" CACHE_DEBUG, directory);

	TRY_ALLOC(from && to);
	if (displaced & HAS_CODE || displaced <= (addition->fullness & FULLNESS_OF_NAMES) ||
	    displaced <=
		    (cached_fullness(addition->key, CACHE_DEBUG, &hard_linked) & FULLNESS_OF_NAMES))
		return NULL;
	return rename(from, to) ? error_os(errno, "cannot write %s", to) : NULL;
}

static struct error *begin_addition(struct addition *addition, mode_t mode)
{
	CLEANUP(buffer_deinit) struct buffer path = {};

	TRY(file_make_directories(addition->key->root, CACHE_DIRECTORY_MODE));
	buffer_printf(&path, "%s/.new-%s", addition->key->root, addition->member);
	buffer_terminate(&path);
	TRY(buffer_check(&path));
	return output_file_replace(&addition->file, path.data, mode);
}

static struct error *commit_addition(struct addition *addition)
{
	const struct cache_key *key = addition->key;
	CLEANUP(buffer_deinit) struct buffer place = {};
	CLEANUP(arena_deinit) struct arena arena = {};
	AUTO_CLOSE int lock = -1;

	TRY(cache_lock(key->root, &lock));
	/* Another writer may have been faster. */
	if (!is_improvement(addition))
		return NULL;
	TRY(make_entry(key, &place, &arena));

	const char *directory = arena_format(&arena, "%s/%s", key->root, place.data);
	char *path;

	TRY_ALLOC(directory && asprintf(&path, "%s/%s", directory, addition->member) >= 0);
	free(addition->file.path);
	addition->file.path = path;
	TRY(keep_displaced_names(addition, directory, &arena));
	TRY(output_file_commit(&addition->file));
	return cache_set_link(key->root, &key->id, place.data);
}

static void addition_deinit(struct addition *addition)
{
	output_file_deinit(&addition->file);
}

static bool is_unchanged(int fd, const struct stat *before)
{
	struct stat now;

	return fstat(fd, &now) == 0 && now.st_size == before->st_size &&
	       now.st_mtim.tv_sec == before->st_mtim.tv_sec &&
	       now.st_mtim.tv_nsec == before->st_mtim.tv_nsec;
}

static struct error *add_file(const struct cache_key *key, int fd, const char *path, bool replace)
{
	CLEANUP(addition_deinit) struct addition addition = { .key = key };
	bool may_grow = local_id_kind(&key->id) == LOCAL_ID_LABEL;
	struct stat status;

	if (fstat(fd, &status))
		return error_os(errno, "%s", path);
	TRY(examine(&key->id, fd, path, &addition.fullness));
	addition.member = addition.fullness & HAS_CODE ? CACHE_ELF : CACHE_DEBUG;
	if (replace || may_grow)
		addition.fullness = 0;
	if (!is_improvement(&addition))
		return NULL;
	TRY(begin_addition(&addition, (status.st_mode & COPIED_MODE_BITS) | PRIVATE_MODE));
	if (ioctl(addition.file.fd, FICLONE, fd))
		TRY(file_copy(fd, path, 0, status.st_size, addition.file.fd, addition.file.path));
	if (!may_grow && !is_unchanged(fd, &status))
		return error_create(ERROR_NOT_FOUND, "%s changed while it was being copied", path);
	return commit_addition(&addition);
}

struct error *cache_add(const struct cache_key *key, int fd, const char *path)
{
	return error_wrap(add_file(key, fd, path, false), "cannot cache %s", key->name);
}

struct error *cache_update(const struct cache_key *key, int fd, const char *path)
{
	return error_wrap(add_file(key, fd, path, true), "cannot cache %s", key->name);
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
	CLEANUP(addition_deinit) struct addition addition = { .key = key, .member = member };

	if (holds_already(key, member, contents))
		return NULL;
	/* Some of these, such as the kernel's addresses, are not for every user to read. */
	TRY(begin_addition(&addition, PRIVATE_MODE));
	TRY(file_write(addition.file.fd, addition.file.path, contents.data, contents.size));
	return commit_addition(&addition);
}

struct error *cache_add_bytes(const struct cache_key *key, const char *member,
			      struct bytes contents)
{
	return error_wrap(add_bytes(key, member, contents), "cannot cache %s", key->name);
}
