#include "store/cache/addition.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>

#include "base/file.h"

/* Names an entry whose own name cannot be made into directories. */
#define FALLBACK_NAME "[other]"

/* Turns an entry of the old layout, a file, into a directory that holds it. */
static struct error *convert_old_entry(const struct cache_key *key, const char *relative,
				       struct arena *arena)
{
	const char *path = arena_format(arena, "%s/%s", key->root, relative);
	const char *aside = arena_format(arena, "%s/%s.old", key->root, relative);
	const char *inside =
		arena_format(arena, "%s/%s/%s", key->root, relative, cache_main_member(relative));
	struct stat status;

	TRY_ALLOC(path && aside && inside);
	if (!cache_path_is_reachable(key->root, relative) || lstat(path, &status) ||
	    !S_ISREG(status.st_mode))
		return NULL;
	if (rename(path, aside) || mkdir(path, CACHE_DIRECTORY_MODE) || rename(aside, inside))
		return error_os(errno, "cannot convert %s", path);
	return NULL;
}

static bool has_live_link(const struct cache_key *key, const char *id_text, struct buffer *relative,
			  struct arena *arena)
{
	if (!cache_read_link(key->root, &key->id, relative) ||
	    strcmp(base_name(relative->data), id_text) != 0 ||
	    !cache_path_is_reachable(key->root, relative->data))
		return false;

	const char *path = arena_format(arena, "%s/%s", key->root, relative->data);
	struct stat status;

	return path && lstat(path, &status) == 0 && !S_ISLNK(status.st_mode);
}

/* An ID has one directory: where its link leads, or else one under the object's name. */
static struct error *make_entry(const struct cache_key *key, struct buffer *relative,
				struct arena *arena)
{
	char text[BUILD_ID_TEXT_SIZE];

	if (!has_live_link(key, build_id_format(&key->id, text), relative, arena)) {
		relative->size = 0;
		cache_name_directory(key->name, relative);
		buffer_printf(relative, "/%s", text);
	}
	buffer_terminate(relative);
	TRY(buffer_check(relative));
	TRY(convert_old_entry(key, relative->data, arena));

	struct error *error = relative->size < PATH_MAX / 2 ?
				      cache_make_directory(key->root, relative->data) :
				      error_os(ENAMETOOLONG, "%s", key->name);

	if (!error || (error->errnum != ENOTDIR && error->errnum != ENAMETOOLONG))
		return error;
	error_destroy(error);
	relative->size = 0;
	buffer_printf(relative, FALLBACK_NAME "/%s", text);
	return cache_make_directory(key->root, buffer_terminate(relative));
}

struct error *addition_begin(struct addition *addition, mode_t mode)
{
	const char *root = addition->key->root;
	const char *path = arena_format(&addition->arena, "%s/.new-member", root);

	TRY_ALLOC(path);
	TRY(file_make_directories(root, CACHE_DIRECTORY_MODE));
	return output_file_replace(&addition->file, path, mode);
}

struct error *addition_lock(struct addition *addition)
{
	const struct cache_key *key = addition->key;

	TRY(cache_lock(key->root, &addition->lock));
	TRY(make_entry(key, &addition->entry, &addition->arena));
	TRY_ALLOC(addition->directory =
			  arena_format(&addition->arena, "%s/%s", key->root, addition->entry.data));
	return NULL;
}

struct error *addition_commit(struct addition *addition, const char *member)
{
	const struct cache_key *key = addition->key;
	struct stat status;
	char *path;

	if (addition->file.path) {
		TRY_ALLOC(asprintf(&path, "%s/%s", addition->directory, member) >= 0);
		free(addition->file.path);
		addition->file.path = path;
		if (key->added && fstat(addition->file.fd, &status) == 0)
			*key->added += (u64)status.st_blocks * S_BLKSIZE;
		TRY(output_file_commit(&addition->file));
	}
	return cache_set_link(key->root, &key->id, addition->entry.data);
}

void addition_deinit(struct addition *addition)
{
	output_file_deinit(&addition->file);
	file_close(&addition->lock);
	buffer_deinit(&addition->entry);
	arena_deinit(&addition->arena);
}
