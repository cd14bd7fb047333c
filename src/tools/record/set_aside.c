#include "tools/record/set_aside.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "events/host/system_file.h"
#include "formats/kernel/kcore.h"
#include "formats/perfdata/file_header.h"

#define MAIN_PART "data"

/* The main file, or a lane's. */
static bool is_part(const char *name)
{
	if (!starts_with(name, MAIN_PART "."))
		return strcmp(name, MAIN_PART) == 0;
	name += strlen(MAIN_PART ".");
	return *name && !name[strspn(name, "0123456789")];
}

static bool has_main_part(DIR *folder)
{
	AUTO_CLOSE int fd =
		openat(dirfd(folder), MAIN_PART, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	return fd >= 0 && file_has_recording_magic(fd);
}

/* An empty one counts too, as nothing is lost with it. system_names() would miss hidden files. */
static bool is_recording_directory(const char *path)
{
	DIR *folder = opendir(path);
	bool is_empty = true, has_stranger = false;

	if (!folder)
		return false;
	for (const struct dirent *entry; !has_stranger && (entry = readdir(folder));) {
		const char *name = entry->d_name;

		if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
			continue;
		is_empty = false;
		has_stranger = !is_part(name) && strcmp(name, KCORE_DIRECTORY) != 0;
	}

	bool is_recording = is_empty || (!has_stranger && has_main_part(folder));

	closedir(folder);
	return is_recording;
}

static void remove_recording_directory(const char *path)
{
	static const char *const copies[] = { KCORE_DIRECTORY "/kcore", KCORE_DIRECTORY "/kallsyms",
					      KCORE_DIRECTORY "/modules" };
	CLEANUP(arena_deinit) struct arena arena = {};
	AUTO_CLOSE int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (folder < 0)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(copies); i++)
		unlinkat(folder, copies[i], 0);
	unlinkat(folder, KCORE_DIRECTORY, AT_REMOVEDIR);
	for (const char *const *name = system_names(&arena, "%s", path); *name; name++) {
		if (is_part(*name))
			unlinkat(folder, *name, 0);
	}
	rmdir(path);
}

struct error *recording_set_aside(const char *path)
{
	CLEANUP(arena_deinit) struct arena arena = {};
	const char *old = arena_format(&arena, "%s.old", path);
	struct stat status;

	TRY_ALLOC(old);
	if (strcmp(path, "-") == 0 || lstat(path, &status) < 0)
		return NULL;
	if (S_ISDIR(status.st_mode) && !is_recording_directory(path))
		return error_create(ERROR_USAGE, "%s is a directory, and not a recording", path);
	if (ends_with(path, "/"))
		return error_create(ERROR_USAGE,
				    "%s names a directory, but the recording is one file", path);
	if (!S_ISDIR(status.st_mode) && !(S_ISREG(status.st_mode) && status.st_size))
		return NULL;
	if (unlink(old) < 0 && is_recording_directory(old))
		remove_recording_directory(old);
	return rename(path, old) < 0 ? error_os(errno, "cannot rename %s to %s", path, old) : NULL;
}
