/* Extracts of kcore, which perf keeps apart from the entries, in a directory for each time. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "formats/elf/elf_file.h"
#include "formats/kernel/kcore.h"
#include "store/cache/kernel_cache.h"
#include "store/cache/layout.h"

#define LIST_LIMIT GIB
#define NSEC_PER_CENTISECOND 10000000
#define TIME_TEXT_SIZE 32

static const char *const extract_files[] = { "kallsyms", "modules", "kcore" };

bool is_kcore_extract_file(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(extract_files); i++) {
		if (strcmp(name, extract_files[i]) == 0)
			return true;
	}
	return false;
}

static struct error *read_in(const char *directory, const char *name, struct buffer *contents)
{
	CLEANUP(buffer_deinit) struct buffer path = {};

	buffer_printf(&path, "%s/%s", directory, name);
	return file_read(buffer_terminate(&path), LIST_LIMIT, contents);
}

/* A kernel's notes lie in the /sys beside its /proc. */
static struct error *read_kernel_id(const char *proc, struct build_id *id)
{
	CLEANUP(buffer_deinit) struct buffer notes = {};

	TRY(read_in(proc, "../sys/kernel/notes", &notes));
	*id = elf_notes_build_id(buffer_bytes(&notes), false);
	if (!id->size)
		return error_create(ERROR_NOT_FOUND, "the kernel of %s has no build ID", proc);
	return NULL;
}

static bool has_same_symbols(const char *directory, const struct buffer *kallsyms)
{
	CLEANUP(buffer_deinit) struct buffer own = {};

	error_destroy(read_in(directory, "kallsyms", &own));
	return own.size && own.size == kallsyms->size &&
	       !memcmp(own.data, kallsyms->data, own.size);
}

static bool is_cached(const char *extracts, const char *proc)
{
	CLEANUP(buffer_deinit) struct buffer kallsyms = {}, path = {};
	DIR *directory = opendir(extracts);
	bool found = false;

	if (!directory)
		return false;
	error_destroy(read_in(proc, "kallsyms", &kallsyms));
	for (struct dirent *entry; !found && (entry = readdir(directory));) {
		path.size = 0;
		buffer_printf(&path, "%s/%s", extracts, entry->d_name);
		found = entry->d_name[0] != '.' &&
			has_same_symbols(buffer_terminate(&path), &kallsyms);
	}
	closedir(directory);
	return found;
}

static const char *name_after_time(struct arena *arena, const char *extracts)
{
	char text[TIME_TEXT_SIZE];
	struct timespec now;
	struct tm local;

	clock_gettime(CLOCK_REALTIME, &now);
	strftime(text, sizeof(text), "%Y%m%d%H%M%S", localtime_r(&now.tv_sec, &local));
	return arena_format(arena, "%s/%s%02ld", extracts, text,
			    (long)now.tv_nsec / NSEC_PER_CENTISECOND);
}

static void discard(const char *hidden)
{
	AUTO_CLOSE int directory = open(hidden, O_PATH | O_DIRECTORY | O_CLOEXEC);

	for (size_t i = 0; i < ARRAY_SIZE(extract_files); i++)
		unlinkat(directory, extract_files[i], 0);
	rmdir(hidden);
}

struct error *cache_add_kcore(const char *root, const char *kcore, bool again)
{
	CLEANUP(arena_deinit) struct arena arena = {};
	char *path = arena_string(&arena, kcore), text[BUILD_ID_TEXT_SIZE];
	struct build_id id;
	struct stat status;

	TRY_ALLOC(path);
	if (strcmp(base_name(kcore), "kcore") != 0)
		return error_create(ERROR_USAGE, "%s: expected a file named kcore", kcore);
	if (stat(kcore, &status))
		return error_os(errno, "%s", kcore);

	const char *proc = dirname(path);

	TRY(read_kernel_id(proc, &id));

	const char *relative =
		arena_format(&arena, CACHE_KCORE_NAME "/%s", build_id_format(&id, text));
	const char *extracts = relative ? arena_format(&arena, "%s/%s", root, relative) : NULL;
	const char *final = extracts ? name_after_time(&arena, extracts) : NULL;
	char *hidden = arena_format(&arena, "%s/.perfsym-kcore-XXXXXX", root);

	TRY_ALLOC(final && hidden);
	if (!again && is_cached(extracts, proc))
		return NULL;
	TRY(file_make_directories(root, CACHE_DIRECTORY_MODE));
	if (!mkdtemp(hidden))
		return error_os(errno, "cannot create %s", hidden);

	struct error *error = kcore_copy_directory(proc, hidden);

	if (!error)
		error = cache_make_directory(root, relative);
	if (!error && rename(hidden, final))
		error = error_os(errno, "cannot create %s", final);
	if (error)
		discard(hidden);
	return error;
}
