#include "store/kernel_places.h"

#include <dirent.h>
#include <fts.h>
#include <sys/utsname.h>

#include "formats/kernel/module_list.h"
#include "store/cache/kernel_cache.h"
#include "store/cache/label.h"
#include "store/origin.h"
#include "symbols/kernel/identity.h"
#include "symbols/kernel/image.h"

static bool has_reference(const struct kernel_image *image, const char *path)
{
	CLEANUP(kallsyms_reader_deinit) struct kallsyms_reader reader = {};
	struct kallsyms_line line = {};
	struct error *error = kallsyms_reader_open(&reader, path, false);

	while (!error && !(error = kallsyms_reader_next(&reader, &line)) &&
	       text_length(line.name)) {
		if (text_equals(line.name, image->reference))
			return line.address == image->reference_address;
	}
	error_destroy(error);
	return false;
}

/* `buildid-cache --kcore` names each copy after its time. Takes the newest of the recorded boot. */
static bool find_cached_kcore(const struct kernel_image *image, const char *cache,
			      const struct build_id *id, struct buffer *path)
{
	char text[BUILD_ID_TEXT_SIZE];
	struct dirent **entries;
	bool found = false;

	buffer_printf(path, "%s/[kernel.kcore]/%s", cache, build_id_format(id, text));

	size_t directory_size = path->size;
	int count = scandir(buffer_terminate(path), &entries, NULL, alphasort);

	if (count < 0)
		return false;
	while (count--) {
		if (!found && entries[count]->d_name[0] != '.') {
			path->size = directory_size;
			buffer_printf(path, "/%s/kallsyms", entries[count]->d_name);
			found = has_reference(image, buffer_terminate(path));
		}
		free(entries[count]);
	}
	free(entries);
	return found;
}

static bool find_cached(struct kernel_image *image, enum source_kind kind, struct buffer *path)
{
	const char *cache = image->object.catalog->options.build_id_directory;
	struct build_id id = kernel_object_build_id(&image->object);

	/* That is where an archive has the symbols of a kernel whose ID was not recorded. */
	if (!id.size)
		id = recording_label(image->object.catalog->recording, image->object.identity.path,
				     0);
	if (!cache || !id.size)
		return false;
	if (kind == SOURCE_CACHED_KCORE)
		return find_cached_kcore(image, cache, &id, path);
	return cache_find_kallsyms(cache, &id, image->reference_address, kind - SOURCE_CACHED,
				   path);
}

char *kallsyms_place(struct kernel_image *image, enum source_kind kind)
{
	struct catalog *catalog = image->object.catalog;
	const struct recording *recording = catalog->recording;
	bool guest = image->object.identity.guest;
	const char *option = guest ? catalog->options.guest_kallsyms : catalog->options.kallsyms;
	struct buffer path = {};

	if (kind == SOURCE_OPTION && option)
		buffer_string(&path, option);
	else if (kind == SOURCE_RUNNING && !guest)
		buffer_string(&path, RUNNING_KALLSYMS);
	else if (kind == SOURCE_KCORE_DIRECTORY && !guest && recording &&
		 recording->form == RECORDING_DIRECTORY)
		buffer_printf(&path, "%s/" KCORE_DIRECTORY "/kallsyms", recording->path);
	else if (kind == SOURCE_EMBEDDED && !guest && recording &&
		 recording->embedded_kallsyms.size)
		buffer_string(&path, recording->path);
	else if (kind >= SOURCE_CACHED && !find_cached(image, kind, &path))
		buffer_deinit(&path);
	if (path.size)
		buffer_terminate(&path);
	if (path.failed) {
		catalog_note_out_of_memory(catalog);
		buffer_deinit(&path);
	}
	return path.data;
}

/* A killed recording names no release, but may be seen to be of the running kernel. */
static const char *recorded_release(const struct object *object, struct utsname *host)
{
	const struct recording *recording = object->catalog->recording;

	if (object->identity.guest || !recording)
		return NULL;
	if (recording->environment.os_release)
		return recording->environment.os_release;
	if (origin_of(object->catalog)->kernel == LIKENESS_SAME && uname(host) == 0)
		return host->release;
	return NULL;
}

static void try_vmlinux_under(const struct kernel_search *search, const char *root,
			      enum standing standing)
{
	static const struct {
		const char *before, *after;
	} by_release[] = {
		{ "/usr/lib/debug/boot/vmlinux-", "" },
		{ "/usr/lib/debug/boot/vmlinux-", ".debug" },
		{ "/usr/lib/debug/lib/modules/", "/vmlinux" },
		{ "/lib/modules/", "/build/vmlinux" },
		{ "/lib/modules/", "/vmlinux" },
		{ "/boot/vmlinux-", "" },
	};
	struct utsname host;
	const char *release = recorded_release(search->object, &host);

	for (size_t i = 0; release && i < ARRAY_SIZE(by_release); i++)
		kernel_search_try(search, standing, "%s%s%s%s", root, by_release[i].before, release,
				  by_release[i].after);
	kernel_search_try(search, standing, "%s/boot/vmlinux", root);
}

static void try_listed_vmlinux(const struct kernel_search *search, const char *root)
{
	const char *path = kernel_image_of(search->object)->listed_path;

	if (path && path[0] == '/')
		kernel_search_try(search, STANDING_NONE, "%s%s", root, path);
}

void search_vmlinux_places(const struct kernel_search *search)
{
	const char *symfs = search->object->catalog->options.symfs;

	if (symfs && !search->object->identity.guest) {
		try_vmlinux_under(search, symfs, STANDING_POINTED_AT);
		kernel_search_try(search, STANDING_POINTED_AT, "%s/vmlinux", symfs);
		try_listed_vmlinux(search, symfs);
	}
	if (!search->build_id.size)
		return;
	try_vmlinux_under(search, "", STANDING_NONE);
	try_listed_vmlinux(search, "");
	kernel_search_debug_files(search);
	kernel_search_cached_file(search);
	kernel_search_try(search, STANDING_NONE, "vmlinux");
}

/* The file may have been compressed or expanded since the recording. */
static void try_module_forms(const struct kernel_search *search, enum standing standing,
			     const char *root, const char *path)
{
	static const char *const extensions[] = { ".ko", ".ko.xz", ".ko.zst", ".ko.gz" };
	const char *extension = strstr(base_name(path), ".ko");

	kernel_search_try(search, standing, "%s%s", root, path);
	for (size_t i = 0; extension && i < ARRAY_SIZE(extensions); i++) {
		if (strcmp(extension, extensions[i]) != 0)
			kernel_search_try(search, standing, "%s%.*s%s", root,
					  (int)(extension - path), path, extensions[i]);
	}
}

static void try_module_debug_file(const struct kernel_search *search, enum standing standing,
				  const char *root, const char *path)
{
	const char *extension = strstr(base_name(path), ".ko");

	if (!extension)
		return;
	kernel_search_try(search, standing, "%s/usr/lib/debug%.*s.ko", root,
			  (int)(extension - path), path);
	kernel_search_try(search, standing, "%s/usr/lib/debug%.*s.ko.debug", root,
			  (int)(extension - path), path);
}

static int compare_entries(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static bool is_module_file(const char *file, const char *name)
{
	CLEANUP(buffer_deinit) struct buffer own = {};

	if (!strstr(file, ".ko"))
		return false;
	module_name_from_path(file, &own);
	return strcmp(buffer_terminate(&own), name) == 0;
}

/* For a module whose path was not recorded. modules.dep would be quicker, but a symfs has none. */
static void try_module_tree(const struct kernel_search *search, enum standing standing,
			    const char *root, const char *name)
{
	CLEANUP(buffer_deinit) struct buffer top = {};
	struct utsname host;
	const char *release = recorded_release(search->object, &host);

	if (!release || strchr(release, '/') || release[0] == '.')
		return;
	buffer_printf(&top, "%s/lib/modules/%s", root, release);

	char *const tops[] = { (char *)buffer_terminate(&top), NULL };
	FTS *walk = top.failed ?
			    NULL :
			    fts_open(tops, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT,
				     compare_entries);

	if (!walk)
		return;
	for (FTSENT *entry; (entry = fts_read(walk));) {
		if (entry->fts_info != FTS_D && entry->fts_info != FTS_DP &&
		    is_module_file(entry->fts_name, name))
			kernel_search_try(search, standing, "%s", entry->fts_path);
	}
	fts_close(walk);
}

static void try_module_under(const struct kernel_search *search, enum standing standing,
			     const char *root, const char *path, const char *name)
{
	if (path[0] == '/')
		try_module_forms(search, standing, root, path);
	else if (!search->files->symbols)
		try_module_tree(search, standing, root, name);
}

void search_module_places(const struct kernel_search *search, const char *path, const char *name)
{
	struct catalog *catalog = search->object->catalog;
	const char *symfs = search->object->identity.guest ? NULL : catalog->options.symfs;

	if (symfs)
		try_module_debug_file(search, STANDING_POINTED_AT, symfs, path);
	if (search->build_id.size)
		try_module_debug_file(search, STANDING_NONE, "", path);
	kernel_search_debug_files(search);
	if (symfs && catalog->options.symfs_flat) {
		CLEANUP(buffer_deinit) struct buffer file = {};

		buffer_printf(&file, "/%s%s", path[0] == '/' ? base_name(path) : name,
			      path[0] == '/' ? "" : ".ko");
		try_module_forms(search, STANDING_POINTED_AT, symfs, buffer_terminate(&file));
	} else if (symfs) {
		try_module_under(search, STANDING_POINTED_AT, symfs, path, name);
	}
	kernel_search_cached_file(search);
	if (!symfs || search->build_id.size)
		try_module_under(search, STANDING_LOCAL, "", path, name);
}
