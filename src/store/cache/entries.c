/* Finding, listing and removing the cache's entries. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

#include "base/file.h"
#include "store/cache/layout.h"

static bool is_main_member(const char *member)
{
	return !strcmp(member, CACHE_ELF) || !strcmp(member, CACHE_VDSO) ||
	       !strcmp(member, CACHE_KALLSYMS);
}

static bool find_exactly(const char *root, const struct build_id *id, const char *member,
			 struct buffer *path)
{
	struct stat status;

	path->size = 0;
	buffer_printf(path, "%s/", root);
	cache_link_name(id, path);
	if (stat(buffer_terminate(path), &status))
		return false;
	/* In the old layout, the link leads to the file itself. */
	if (S_ISREG(status.st_mode))
		return is_main_member(member);
	buffer_printf(path, "/%s", member);
	return stat(buffer_terminate(path), &status) == 0 && S_ISREG(status.st_mode);
}

bool cache_find(const char *root, const struct build_id *id, const char *member,
		struct buffer *path)
{
	struct build_id wanted = *id;

	if (!root || !id->size)
		return false;
	while (!find_exactly(root, &wanted, member, path)) {
		if (!build_id_unpad(&wanted))
			return false;
	}
	return true;
}

void cache_member_path(const char *root, const struct build_id *id, const char *member,
		       struct buffer *path)
{
	path->size = 0;
	buffer_printf(path, "%s/", root);
	cache_link_name(id, path);
	buffer_printf(path, "/%s", member);
}

bool cache_holds(const char *root, const struct build_id *id)
{
	CLEANUP(buffer_deinit) struct buffer path = {};

	return cache_find(root, id, CACHE_ELF, &path) || cache_find(root, id, CACHE_DEBUG, &path) ||
	       cache_find(root, id, CACHE_VDSO, &path) ||
	       cache_find(root, id, CACHE_KALLSYMS, &path);
}

struct error *cache_get_entry(const char *root, const struct build_id *id,
			      struct cache_entries *entries)
{
	CLEANUP(buffer_deinit) struct buffer place = {};
	struct cache_entry entry = { .id = *id };

	while (!cache_read_link(root, &entry.id, &place)) {
		if (!build_id_unpad(&entry.id))
			return buffer_check(&place);
	}

	const char *path = arena_format(&entries->arena, "%s/%s", root, place.data);
	int length = MAX(base_name(place.data) - place.data - 1, 0);

	TRY_ALLOC(path);
	if (access(path, F_OK))
		return NULL;
	entry.place = path + strlen(root) + 1;
	entry.name = arena_format(&entries->arena, "%s%.*s", place.data[0] == '[' ? "" : "/",
				  length, place.data);
	TRY_ALLOC(entry.name && vector_push(&entries->list, entry));
	return NULL;
}

/* From a path that ends in "xx/rest". */
static bool parse_link_name(const char *path, struct build_id *id)
{
	const char *rest = base_name(path);
	char text[BUILD_ID_TEXT_SIZE];
	size_t length = strlen(rest) + 2;

	if (length >= sizeof(text))
		return false;
	memcpy(text, rest - strlen("xx/"), 2);
	memcpy(text + 2, rest, length - 2);
	return build_id_parse(text, length, id);
}

struct error *cache_list(const char *root, struct cache_entries *entries)
{
	CLEANUP(buffer_deinit) struct buffer pattern = {};
	CLEANUP(globfree) glob_t links = {};
	struct build_id id;

	for (const char *at = root; *at; at++) {
		if (strchr("*?[\\", *at))
			buffer_char(&pattern, '\\');
		buffer_char(&pattern, *at);
	}
	buffer_string(&pattern, "/" CACHE_LINKS "/[0-9a-f][0-9a-f]/*");
	TRY_ALLOC(glob(buffer_terminate(&pattern), 0, NULL, &links) != GLOB_NOSPACE);
	TRY(buffer_check(&pattern));
	for (size_t i = 0; i < links.gl_pathc; i++) {
		if (parse_link_name(links.gl_pathv[i], &id))
			TRY(cache_get_entry(root, &id, entries));
	}
	return NULL;
}

void cache_entries_deinit(struct cache_entries *entries)
{
	vector_deinit(&entries->list);
	arena_deinit(&entries->arena);
}

static void close_directory(DIR **directory)
{
	if (*directory)
		closedir(*directory);
}

/* Removes an entry's files, and then whatever directories that leaves empty. */
static struct error *remove_place(const char *root, const char *place, bool *found)
{
	CLEANUP(buffer_deinit) struct buffer path = {};
	struct stat status;

	buffer_printf(&path, "%s/%s", root, place);
	if (lstat(buffer_terminate(&path), &status) || !cache_place_is_reachable(root, place))
		return buffer_check(&path);
	*found = true;
	if (S_ISDIR(status.st_mode)) {
		CLEANUP(close_directory) DIR *directory = opendir(path.data);

		for (struct dirent *member; directory && (member = readdir(directory));)
			unlinkat(dirfd(directory), member->d_name, 0);
	}
	if (unlinkat(AT_FDCWD, path.data, S_ISDIR(status.st_mode) ? AT_REMOVEDIR : 0))
		return error_os(errno, "cannot remove %s", path.data);
	do
		*strrchr(path.data, '/') = '\0';
	while (strlen(path.data) > strlen(root) && rmdir(path.data) == 0);
	return NULL;
}

static bool ends_in_id(const char *place, const struct build_id *id)
{
	char text[BUILD_ID_TEXT_SIZE];

	return strcmp(base_name(place), build_id_format(id, text)) == 0;
}

struct error *cache_remove(const struct cache_key *key)
{
	CLEANUP(buffer_deinit) struct buffer linked = {}, link = {}, named = {};
	AUTO_CLOSE int lock = -1;
	char text[BUILD_ID_TEXT_SIZE];
	bool found = false;

	TRY(cache_lock(key->root, &lock));

	bool is_linked = cache_read_link(key->root, &key->id, &linked);

	/* The link goes first, so that no reader meets half an entry. */
	cache_link_name(&key->id, &link);
	TRY(remove_place(key->root, buffer_terminate(&link), &found));
	if (is_linked && ends_in_id(linked.data, &key->id))
		TRY(remove_place(key->root, linked.data, &found));
	/* perf makes a directory for each path that a build was added from. */
	cache_name_place(key->name, &named);
	buffer_printf(&named, "/%s", build_id_format(&key->id, text));
	buffer_terminate(&named);
	TRY(buffer_check(&named));
	TRY(remove_place(key->root, named.data, &found));
	return found ? NULL : error_create(ERROR_NOT_FOUND, "%s is not in the cache", key->name);
}

struct error *cache_purge(const char *root, const char *name)
{
	CLEANUP(buffer_deinit) struct buffer path = {};
	struct cache_key key = { .root = root, .name = name };
	bool found = false;

	buffer_printf(&path, "%s/", root);
	cache_name_place(name, &path);

	CLEANUP(close_directory) DIR *directory = opendir(buffer_terminate(&path));

	TRY(buffer_check(&path));
	for (struct dirent *entry; directory && (entry = readdir(directory));) {
		if (entry->d_name[0] == '.' || strlen(entry->d_name) < 2 * sizeof(u64) ||
		    !build_id_parse(entry->d_name, strlen(entry->d_name), &key.id))
			continue;
		found = true;
		TRY(cache_remove(&key));
	}
	return found ? NULL : error_create(ERROR_NOT_FOUND, "%s is not in the cache", name);
}
