/* Finding, listing and removing the cache's entries. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <unistd.h>

#include "base/file.h"
#include "base/file_status.h"
#include "store/cache/layout.h"
#include "store/fingerprint.h"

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

static void append_literal(struct buffer *pattern, const char *text)
{
	for (const char *at = text; *at; at++) {
		if (strchr("*?[\\", *at))
			buffer_char(pattern, '\\');
		buffer_char(pattern, *at);
	}
}

static bool has_variants(const char *member, size_t length)
{
	return (length == strlen(CACHE_ELF) && starts_with(member, CACHE_ELF)) ||
	       (length == strlen(CACHE_DEBUG) && starts_with(member, CACHE_DEBUG));
}

bool cache_is_variant(const char *member)
{
	const char *dash = strchr(member, '-');

	return dash && has_variants(member, dash - member) && strlen(dash) == FINGERPRINT_TEXT_SIZE;
}

bool cache_find_variants(const char *root, const struct build_id *id, const char *member,
			 glob_t *paths)
{
	CLEANUP(buffer_deinit) struct buffer path = {}, pattern = {};

	if (!has_variants(member, strlen(member)) || !cache_find(root, id, member, &path))
		return !path.failed;
	append_literal(&pattern, path.data);
	buffer_string(&pattern, "-*");
	return glob(buffer_terminate(&pattern), 0, NULL, paths) != GLOB_NOSPACE && !pattern.failed;
}

bool cache_find_unlinked(const struct cache_key *key, struct buffer *path)
{
	CLEANUP(buffer_deinit) struct buffer linked = {};
	char text[BUILD_ID_TEXT_SIZE];
	struct stat own;

	path->size = 0;
	buffer_printf(path, "%s/", key->root);
	cache_name_directory(key->name, path);
	buffer_printf(path, "/%s/" CACHE_ELF, build_id_format(&key->id, text));
	return stat(buffer_terminate(path), &own) == 0 &&
	       (!cache_find(key->root, &key->id, CACHE_ELF, &linked) ||
		!path_leads_to(linked.data, &own));
}

bool cache_holds(const char *root, const struct build_id *id)
{
	CLEANUP(buffer_deinit) struct buffer path = {};

	return cache_find(root, id, CACHE_ELF, &path) || cache_find(root, id, CACHE_DEBUG, &path) ||
	       cache_find(root, id, CACHE_VDSO, &path) ||
	       cache_find(root, id, CACHE_KALLSYMS, &path);
}

static struct error *append_entry(const char *root, const struct build_id *id, const char *relative,
				  struct cache_entries *entries)
{
	const char *path = arena_format(&entries->arena, "%s/%s", root, relative);
	int length = MAX(base_name(relative) - relative - 1, 0);
	struct cache_entry entry = { .id = *id };

	TRY_ALLOC(path);
	if (access(path, F_OK))
		return NULL;
	entry.directory = cache_relative_path(root, path);
	entry.name = arena_format(&entries->arena, "%s%.*s", relative[0] == '[' ? "" : "/", length,
				  relative);
	TRY_ALLOC(entry.name && vector_push(&entries->list, entry));
	return NULL;
}

struct error *cache_get_entry(const char *root, const struct build_id *id,
			      struct cache_entries *entries)
{
	CLEANUP(buffer_deinit) struct buffer relative = {};
	struct build_id linked = *id;

	while (!cache_read_link(root, &linked, &relative)) {
		if (!build_id_unpad(&linked))
			return buffer_check(&relative);
	}
	return append_entry(root, &linked, relative.data, entries);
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

	append_literal(&pattern, root);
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

struct error *cache_list_by_name(const char *root, const char *name, struct cache_entries *entries)
{
	CLEANUP(buffer_deinit) struct buffer path = {};

	buffer_printf(&path, "%s/", root);
	cache_name_directory(name, &path);

	CLEANUP(close_directory) DIR *directory = opendir(buffer_terminate(&path));

	TRY(buffer_check(&path));
	for (struct dirent *found; directory && (found = readdir(directory));) {
		struct cache_entry entry = { .name = name };

		if (!build_id_parse(found->d_name, strlen(found->d_name), &entry.id))
			continue;
		entry.directory = arena_format(&entries->arena, "%s/%s",
					       cache_relative_path(root, path.data), found->d_name);
		TRY_ALLOC(entry.directory && vector_push(&entries->list, entry));
	}
	return NULL;
}

static bool holds_only_members(const char *path)
{
	CLEANUP(close_directory) DIR *directory = opendir(path);
	struct stat status;
	bool has_any = false;

	for (struct dirent *member; directory && (member = readdir(directory));) {
		if (!strcmp(member->d_name, ".") || !strcmp(member->d_name, ".."))
			continue;
		if (!cache_is_member(member->d_name) ||
		    fstatat(dirfd(directory), member->d_name, &status, AT_SYMLINK_NOFOLLOW) ||
		    !S_ISREG(status.st_mode))
			return false;
		has_any = true;
	}
	return has_any;
}

/*
 * Whether a directory that is named like an ID is an entry. It may be deleted on this word, so the
 * ID must also be one that the cache has a link for, or that of the binary inside.
 */
static bool is_entry(const char *root, const struct build_id *id, const char *path)
{
	CLEANUP(buffer_deinit) struct buffer other = {};
	struct build_id own;

	if (!holds_only_members(path))
		return false;
	if (cache_read_link(root, id, &other))
		return true;
	other.size = 0;
	buffer_printf(&other, "%s/" CACHE_ELF, path);
	return elf_probe_build_id(buffer_terminate(&other), &own) && build_id_matches(id, &own);
}

static bool link_leads_to(const char *root, const struct build_id *id, const struct stat *directory)
{
	CLEANUP(buffer_deinit) struct buffer path = {};

	cache_member_path(root, id, ".", &path);
	return path_leads_to(buffer_terminate(&path), directory);
}

struct error *cache_list_all(const char *root, struct cache_entries *entries)
{
	struct error *error = NULL;
	struct build_id id;

	TRY(cache_list(root, entries));

	/* With the dot, the root may be a symbolic link, and may end in a slash. */
	char *const tops[] = { arena_format(&entries->arena, "%s/.", root), NULL };
	FTS *walk = tops[0] ? fts_open(tops, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL) : NULL;

	TRY_ALLOC(walk);
	for (FTSENT *found; !error && (found = fts_read(walk));) {
		if (found->fts_info != FTS_D || found->fts_level == FTS_ROOTLEVEL)
			continue;

		const char *relative = cache_relative_path(tops[0], found->fts_path);

		if (!strcmp(relative, CACHE_LINKS) || !strcmp(relative, CACHE_KCORE_NAME))
			fts_set(walk, found, FTS_SKIP);
		else if (build_id_parse(found->fts_name, found->fts_namelen, &id) &&
			 !link_leads_to(root, &id, found->fts_statp) &&
			 is_entry(root, &id, found->fts_path))
			error = append_entry(root, &id, relative, entries);
	}
	fts_close(walk);
	return error;
}

/* Removes an entry's files, and then whatever directories that leaves empty. */
static struct error *remove_path(const char *root, const char *relative, bool *found)
{
	CLEANUP(buffer_deinit) struct buffer path = {};
	struct stat status;

	buffer_printf(&path, "%s/%s", root, relative);
	if (lstat(buffer_terminate(&path), &status) || !cache_path_is_reachable(root, relative))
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

static bool ends_in_id(const char *relative, const struct build_id *id)
{
	char text[BUILD_ID_TEXT_SIZE];

	return strcmp(base_name(relative), build_id_format(id, text)) == 0;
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
	TRY(remove_path(key->root, buffer_terminate(&link), &found));
	if (is_linked && ends_in_id(linked.data, &key->id))
		TRY(remove_path(key->root, linked.data, &found));
	/* perf makes a directory for each path that a build was added from. */
	cache_name_directory(key->name, &named);
	buffer_printf(&named, "/%s", build_id_format(&key->id, text));
	buffer_terminate(&named);
	TRY(buffer_check(&named));
	TRY(remove_path(key->root, named.data, &found));
	return found ? NULL : error_create(ERROR_NOT_FOUND, "%s is not in the cache", key->name);
}

struct error *cache_remove_entry(const char *root, const struct cache_entry *entry)
{
	CLEANUP(buffer_deinit) struct buffer linked = {}, link = {};
	AUTO_CLOSE int lock = -1;
	bool found;

	TRY(cache_lock(root, &lock));
	cache_link_name(&entry->id, &link);
	if (cache_read_link(root, &entry->id, &linked) && !strcmp(linked.data, entry->directory))
		TRY(remove_path(root, buffer_terminate(&link), &found));
	TRY(buffer_check(&linked));
	TRY(buffer_check(&link));
	return ends_in_id(entry->directory, &entry->id) ?
		       remove_path(root, entry->directory, &found) :
		       NULL;
}

struct error *cache_purge(const char *root, const char *name)
{
	CLEANUP(cache_entries_deinit) struct cache_entries entries = {};
	bool found = false;

	TRY(cache_list_by_name(root, name, &entries));
	vector_for_each(entry, &entries.list) {
		const char *path = arena_format(&entries.arena, "%s/%s", root, entry->directory);

		TRY_ALLOC(path);
		if (entry->id.size < CACHE_UNMISTAKABLE_ID_SIZE &&
		    !is_entry(root, &entry->id, path))
			continue;
		found = true;
		TRY(cache_remove(&(struct cache_key){ root, entry->id, name }));
	}
	return found ? NULL : error_create(ERROR_NOT_FOUND, "%s is not in the cache", name);
}
