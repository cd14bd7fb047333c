#include "store/cache/layout.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"

#define PERF_PROBES "probes"
#define MD5_SIZE 16
#define XXHASH_SIZE 8

void cache_link_name(const struct build_id *id, struct buffer *path)
{
	char text[BUILD_ID_TEXT_SIZE];

	build_id_format(id, text);
	buffer_printf(path, CACHE_LINKS "/%.2s/%s", text, id->size ? text + 2 : "");
}

static bool is_component(const char *at, size_t length, const char *name)
{
	return length == strlen(name) && !memcmp(at, name, length);
}

void cache_name_directory(const char *name, struct buffer *relative)
{
	size_t start = relative->size;

	for (const char *at = name; *(at += strspn(at, "/"));) {
		size_t length = strcspn(at, "/");

		if (relative->size > start)
			buffer_char(relative, '/');
		if (is_component(at, length, ".") || is_component(at, length, "..") ||
		    (relative->size == start && is_component(at, length, CACHE_LINKS)))
			buffer_char(relative, '_');
		buffer_append(relative, at, length);
		at += length;
	}
	if (relative->size == start)
		buffer_char(relative, '_');
}

const char *cache_main_member(const char *relative)
{
	if (starts_with(relative, CACHE_KERNEL_NAME))
		return CACHE_KALLSYMS;
	return starts_with(relative, CACHE_VDSO_NAME) ? CACHE_VDSO : CACHE_ELF;
}

bool cache_is_elf_member(const char *name)
{
	return !strcmp(name, CACHE_ELF) || !strcmp(name, CACHE_DEBUG) || cache_is_variant(name) ||
	       !strcmp(name, CACHE_VDSO) || !strcmp(name, CACHE_DWP) ||
	       starts_with(name, CACHE_DWO_PREFIX);
}

bool cache_is_member(const char *name)
{
	return cache_is_elf_member(name) || !strcmp(name, CACHE_KALLSYMS) ||
	       starts_with(name, CACHE_KALLSYMS "-") || !strcmp(name, PERF_PROBES);
}

const char *cache_relative_path(const char *root, const char *path)
{
	return starts_with(path, root) && path[strlen(root)] == '/' ? path + strlen(root) + 1 :
								      NULL;
}

bool cache_path_is_inside(const char *relative)
{
	if (!*relative || *relative == '/')
		return false;
	for (const char *at = relative; *(at += strspn(at, "/")); at += strcspn(at, "/")) {
		if (is_component(at, strcspn(at, "/"), ".."))
			return false;
	}
	return true;
}

bool cache_read_link(const char *root, const struct build_id *id, struct buffer *relative)
{
	char target[PATH_MAX];

	relative->size = 0;
	buffer_printf(relative, "%s/", root);
	cache_link_name(id, relative);

	ssize_t length = readlink(buffer_terminate(relative), target, sizeof(target) - 1);

	target[MAX(length, 0)] = '\0';
	if (!starts_with(target, CACHE_LINK_PREFIX))
		return false;

	const char *inside = target + strlen(CACHE_LINK_PREFIX);

	relative->size = 0;
	buffer_string(relative, inside + strspn(inside, "/"));
	return cache_path_is_inside(buffer_terminate(relative));
}

/* Goes down the first `length` bytes of `relative`, and gives 0 or an errno. */
static int descend(const char *root, const char *relative, size_t length, bool create)
{
	AUTO_CLOSE int directory = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO_FREE char *components = strndup(relative, length);
	char *rest;

	if (directory < 0 || !components)
		return errno;
	for (char *name = strtok_r(components, "/", &rest); name;
	     name = strtok_r(NULL, "/", &rest)) {
		if (create && mkdirat(directory, name, CACHE_DIRECTORY_MODE) && errno != EEXIST)
			return errno;

		int next = openat(directory, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

		if (next < 0)
			return errno;
		file_close(&directory);
		directory = next;
	}
	return 0;
}

bool cache_path_is_reachable(const char *root, const char *relative)
{
	return descend(root, relative, base_name(relative) - relative, false) == 0;
}

struct error *cache_make_directory(const char *root, const char *relative)
{
	int failure = descend(root, relative, strlen(relative), true);

	return failure ? error_os(failure, "cannot create %s/%s", root, relative) : NULL;
}

struct error *cache_set_link(const char *root, const struct build_id *id, const char *relative)
{
	CLEANUP(buffer_deinit) struct buffer name = {};
	CLEANUP(arena_deinit) struct arena arena = {};

	if (cache_read_link(root, id, &name) && strcmp(name.data, relative) == 0)
		return NULL;
	name.size = 0;
	cache_link_name(id, &name);

	const char *link_name = buffer_terminate(&name);
	const char *directory = arena_copy(&arena, link_name, base_name(link_name) - link_name);
	const char *link = arena_format(&arena, "%s/%s", root, link_name);
	const char *hidden = arena_format(&arena, "%s/.perfsym-link-%d", root, gettid());
	const char *target = arena_format(&arena, CACHE_LINK_PREFIX "%s", relative);

	TRY_ALLOC(!name.failed && directory && link && hidden && target);
	TRY(cache_make_directory(root, directory));
	unlink(hidden);
	if (symlink(target, hidden) == 0 && rename(hidden, link) == 0)
		return NULL;

	struct error *error = error_os(errno, "cannot create %s", link);

	unlink(hidden);
	return error;
}

struct error *cache_lock(const char *root, int *fd)
{
	TRY(file_make_directories(root, CACHE_DIRECTORY_MODE));
	*fd = open(root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (*fd < 0)
		return error_os(errno, "%s", root);
	/* Where a file system has no locks, members are still whole, if not always the fullest. */
	while (flock(*fd, LOCK_EX) && errno == EINTR)
		continue;
	return NULL;
}

bool build_id_unpad(struct build_id *id)
{
	static const u8 zeros[BUILD_ID_MAX];
	u8 size = id->size == BUILD_ID_MAX ? MD5_SIZE : XXHASH_SIZE;

	if (size >= id->size || memcmp(id->bytes + size, zeros, id->size - size) != 0)
		return false;
	id->size = size;
	return true;
}
